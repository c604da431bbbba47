"""How to reach the Kafka cluster."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from streameval.config.values import LocalPath, OneOrMore, Section, Text, as_text, parse_duration

_BROKER = re.compile(r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?")
_SENSITIVE = re.compile(r"password|passphrase|secret|key\.pem|proxy", re.IGNORECASE)
_WITH_PASSWORD = (("username", "password"),)
_SASL_KEYS = {
    "PLAIN": _WITH_PASSWORD,
    "SCRAM-SHA-256": _WITH_PASSWORD,
    "SCRAM-SHA-512": _WITH_PASSWORD,
    "OAUTHBEARER": (("token_url", "client_id", "client_secret"), ("token_file",)),
    "AWS_MSK_IAM": (("region",),),
}
# Settings of either client, spelled with dots, that `client_settings` must leave alone.
_RESERVED = {
    r"(bootstrap\.servers|metadata\.broker\.list)": "set kafka.bootstrap_servers",
    r"group\..*": "set kafka.group_id",
    r"(topic\.)?auto\.offset\.reset": "set kafka.start_from and kafka.on_data_loss",
    r"security\.protocol": "it follows from kafka.tls and kafka.sasl",
    r"sasl\.(mechanisms?|(plain\.)?(username|password)|jaas\.config)": "set kafka.sasl",
    r"ssl\.(cafile|certfile|keyfile|password|check\.hostname|context)": "set kafka.tls",
    r"ssl\.(ca|certificate|key)\.location": "set kafka.tls",
    r"isolation\.level": "only committed records are counted",
    r".*auto\.(commit|offset\.store).*": "offsets are saved together with the counts",
    r"allow\.auto\.create\.topics": "a mistyped topic must not be created",
    r"enable\.partition\.eof|.*serializer|default\.topic\.config": "reading relies on it",
    r".*\.cb|logger|kafka\.client|selector|.*\.token\.provider": "it takes a Python object",
}


def _spelled(given: object) -> object:
    return str(given).lower() if isinstance(given, bool) else as_text(given)


_Secret = Annotated[SecretStr, BeforeValidator(as_text)]
_Setting = Annotated[
    SecretStr, BeforeValidator(_spelled), WithJsonSchema({"type": ["string", "number", "boolean"]})
]


class KafkaTls(Section):
    ca_file: LocalPath | None = None
    """The authorities to trust, in PEM. Unset, the system's. `sasl.token_url` trusts both."""
    cert_file: LocalPath | None = None
    """Our certificate chain, in PEM, for mutual TLS."""
    key_file: LocalPath | None = None
    """Its private key, in PEM."""
    key_password: _Secret | None = None
    """The password of an encrypted key."""
    verify_hostname: bool = True
    """Whether a broker's certificate must name its host."""

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("set both cert_file and key_file; they may name the same file")
        if self.key_password and not self.key_file:
            raise ValueError("key_password needs key_file")
        return self


class Sasl(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
    """AWS_MSK_IAM needs `streameval[msk]`, and implies TLS."""
    username: Text | None = None
    """For PLAIN and SCRAM."""
    password: _Secret | None = None
    """For PLAIN and SCRAM. Write `${VAR}` or `${file:PATH}`."""
    token_url: str | None = None
    """For OAUTHBEARER: the endpoint that grants tokens for client credentials."""
    client_id: Text | None = None
    """With `token_url`."""
    client_secret: _Secret | None = None
    """With `token_url`."""
    scope: str | None = None
    """With `token_url`, if the endpoint asks for one."""
    token_file: LocalPath | None = None
    """For OAUTHBEARER, instead of `token_url`: a token that something else keeps fresh."""
    extensions: dict[str, Text] = Field(default_factory=dict)
    """For OAUTHBEARER: SASL extensions, such as Confluent Cloud's `logicalCluster`."""
    region: str | None = None
    """For AWS_MSK_IAM: the cluster's region."""

    @field_validator("mechanism", mode="before")
    @classmethod
    def _in_capitals(cls, given: object) -> object:
        return given.strip().upper() if isinstance(given, str) else given

    @field_validator("token_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("expected https://host/path, with no user or password in it")
        return url

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        given = {key for key, value in self if value} - {"mechanism"}
        if self.mechanism == "OAUTHBEARER":
            given -= {"extensions", "scope"} if self.token_url else {"extensions"}
        choices = _SASL_KEYS[self.mechanism]
        if given not in map(set, choices):
            needed = ", or else ".join(" and ".join(keys) for keys in choices)
            found = ", ".join(sorted(given)) or "none"
            raise ValueError(f"{self.mechanism} takes {needed}, not empty; found {found}")
        return self


def _checked_start(start: str) -> str:
    if (word := start.strip().lower()) in ("earliest", "latest"):
        return word
    try:
        parse_duration(start)
    except ValueError:
        raise ValueError(f"{start!r} is not earliest, latest or a duration such as 2d") from None
    return start


StartFrom = Annotated[Text, AfterValidator(_checked_start)]


class Kafka(Section):
    bootstrap_servers: OneOrMore[str] = ("localhost:9092",)
    """Brokers as host:port, in a list or separated by commas."""
    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    """The client library. librdkafka needs `streameval[confluent]`."""
    group_id: Text = Field("streameval", min_length=1)
    """Offsets are published under this group for lag tools, and never read back."""
    start_from: StartFrom = "earliest"
    """Where an evaluation with no state starts: `earliest`, `latest` or a duration such as 2d."""
    on_data_loss: Literal["stop", "skip"] = "stop"
    """What to do when Kafka no longer has the saved offset."""
    tls: KafkaTls | None = None
    """Connect over TLS. `tls: true` trusts the system's authorities."""
    sasl: Sasl | None = None
    """Log in with SASL."""
    client_settings: dict[str, _Setting] = Field(default_factory=dict)
    """Further settings of the chosen client, under that client's names."""

    def without_secrets(self, text: str) -> str:
        """For words from a client, a broker or a token endpoint, which may quote what we sent."""
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def _secrets(self) -> Iterator[str]:
        values = [value for section in (self.tls, self.sasl) for _, value in section or ()]
        values += [value for name, value in self.client_settings.items() if _SENSITIVE.search(name)]
        return (v.get_secret_value() for v in values if isinstance(v, SecretStr) and v)

    @field_validator("bootstrap_servers")
    @classmethod
    def _split_addresses(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        addresses = " ".join(given).replace(",", " ").split()
        brokers = [_BROKER.fullmatch(address) for address in addresses]
        if not brokers or not all(b and 0 < int(b[1] or 9092) < 65536 for b in brokers):
            raise ValueError("write each broker as host:port, as in kafka:9092, with no protocol")
        return tuple(b[0] if b[1] else f"{b[0]}:9092" for b in brokers if b)

    @field_validator("tls", mode="before", json_schema_input_type=KafkaTls | bool | None)
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        if not isinstance(given, bool | str):
            return given
        try:
            return {} if TypeAdapter(bool).validate_python(given) else None
        except ValidationError:
            raise ValueError("expected true, false, or keys such as ca_file under it") from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_tls(cls, given: Any) -> Any:
        # Read as unset, like other empty keys, it would send the password in the clear.
        if isinstance(given, dict) and given.get("tls", False) is None:
            raise ValueError("`tls:` has nothing under it; write `tls: true` or `tls: false`")
        return given

    @field_validator("client_settings")
    @classmethod
    def _keep_guarantees(cls, settings: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name in settings:
            for pattern, reason in _RESERVED.items():
                if re.fullmatch(pattern, name.replace("_", ".")):
                    raise ValueError(f"{name} cannot be set here: {reason}")
        return settings
