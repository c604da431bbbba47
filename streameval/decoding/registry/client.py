"""Fetches schemas, and tells a registry that is down from a schema that does not exist."""

from typing import NamedTuple
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streameval.config.registry import SchemaRegistry
from streameval.errors import ConfigError, UnavailableError

_TIMEOUT_S = 3
_ADVICE = {
    401: "; check `schema_registry.username` and `password`",
    403: "; this user may not read the schema",
    404: "; check `schema_registry.url`",
}
# Karapace's words, also for a user who may not read the schema. Other registries name the id.
_LACKING_OR_FORBIDDEN = "Schema not found"


class UnknownSchemaError(ValueError):
    """The registry has no schema of this id."""


class _HiddenError(Exception):
    """The registry says "not found" of something that may well be there."""


class Source(NamedTuple):
    """A schema as the registry keeps it."""

    type: str
    text: str
    references: dict[str, str]
    """The text of each schema that it needs, by name, after those that this one needs."""


class Registry:
    def __init__(self, settings: SchemaRegistry) -> None:
        self._urls = ", ".join(settings.url)
        # The service retries, so that it can also stop in between.
        options = {"timeout": _TIMEOUT_S, "max.retries": 0, **settings.client_options()}
        self._logs_in = any(".auth." in name for name in options)
        try:
            self._client = SchemaRegistryClient(options)
        except OSError as error:
            raise ConfigError(
                f"schema_registry.tls: cannot load its files, or `key_password` is wrong: {error}"
            ) from None
        except (ValueError, TypeError) as error:
            raise ConfigError(f"schema_registry.client_settings: {error}") from None

    def fetch(self, schema_id: int | UUID, subject: str | None) -> Source:
        """Raises `UnknownSchemaError` if the registry lacks it, and else `UnavailableError`.

        `subject` is where the schema is expected, which tells the registry its context.
        """
        try:
            schema = self._schema(schema_id, subject)
            return Source(schema.schema_type or "AVRO", _text(schema), self._needs(schema))
        except UnknownSchemaError:
            raise
        except _HiddenError as error:
            problem = str(error)
        except SchemaRegistryError as error:
            problem = f"answered HTTP {error.http_status_code}"
            problem += _ADVICE.get(error.http_status_code, "")
        except Exception as error:  # The client lets those of its HTTP and OAuth libraries through.
            problem = f"cannot be read: {type(error).__name__}: {error}"
        finally:
            self._forget()
        raise UnavailableError(f"the Schema Registry at {self._urls} {problem}")

    def _schema(self, schema_id: int | UUID, subject: str | None) -> Schema:
        try:
            if isinstance(schema_id, UUID):
                return self._client.get_schema_by_guid(str(schema_id))
            return self._by_id(schema_id, subject)
        except SchemaRegistryError as error:
            if not _is_not_found(error):
                raise
            may_be_refusal = self._logs_in and error.error_message == _LACKING_OR_FORBIDDEN
        if may_be_refusal and subject and not self._shows(subject):
            raise _HiddenError(
                f"shows neither schema {schema_id} nor the subject {subject}; "
                "let this user read that subject"
            )
        raise UnknownSchemaError(f"needs schema {schema_id}, which the registry lacks")

    def _by_id(self, schema_id: int, subject: str | None) -> Schema:
        try:
            return self._client.get_schema(schema_id, subject)
        except SchemaRegistryError as error:
            if not (subject and (_is_not_found(error) or error.http_status_code == 403)):
                raise
        # The producer may name its subjects after records, not topics.
        return self._client.get_schema(schema_id)

    def _shows(self, subject: str) -> bool:
        try:
            self._client.get_version(subject, "latest")
        except SchemaRegistryError as error:
            if _is_not_found(error) or error.http_status_code == 403:
                return False
            raise
        return True

    def _needs(self, schema: Schema) -> dict[str, str]:
        texts: dict[str, str] = {}
        for reference in schema.references or ():
            found = self._referenced(str(reference.subject), reference.version or 0)
            texts |= self._needs(found) | {str(reference.name): _text(found)}
        return texts

    def _referenced(self, subject: str, version: int) -> Schema:
        try:
            return self._client.get_version(subject, version, deleted=True).schema
        except SchemaRegistryError as error:
            if not _is_not_found(error):
                raise
            # A registry keeps whatever is referenced, so this is not the record's fault.
            raise _HiddenError(
                f"does not show version {version} of the subject {subject}, which a schema "
                "refers to; let this user read that subject"
            ) from None

    def _forget(self) -> None:
        """The client would keep even a broken answer, for ever."""
        self._client.clear_caches()  # type: ignore[no-untyped-call]


def _is_not_found(error: SchemaRegistryError) -> bool:
    """A wrong URL gives 404 too, but without the code for a subject, a version or a schema."""
    return error.http_status_code == 404 and error.error_code in (40401, 40402, 40403)


def _text(schema: Schema) -> str:
    if not isinstance(schema.schema_str, str):
        raise TypeError("its answer holds no schema")
    return schema.schema_str
