"""A server on loopback that speaks enough of the Schema Registry's API for Confluent's client."""

import json
import re
import threading
import uuid
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tests.support.proto_text import proto_text

# A real registry finds no route for an id that is not a 32-bit integer, as for any wrong URL.
NO_ROUTE = (404, {"error_code": 404, "message": "HTTP 404 Not Found"})


def no_subject(subject):
    return 404, {"error_code": 40401, "message": f"Subject '{subject}' not found."}


def _asks_for_descriptor(query):
    return (query or {}).get("format") == ["serialized"]


class Registry(ThreadingHTTPServer):
    """Answers as Confluent's does."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.subjects = {}
        self.contexts = []
        """Other registries, as contexts that are searched when a request names a subject."""
        self.requests = []
        self.authorization = None
        """The header that each request must have."""
        self.fault = None
        """A status and a body with which to answer everything, or a function that gives them."""

    def register(self, subject, schema):
        if schema not in self.schemas:
            self.schemas.append(schema)
        schema_id, versions = self.schemas.index(schema) + 1, self.subjects.setdefault(subject, [])
        if schema_id not in versions:
            versions.append(schema_id)
        return schema_id

    def answer(self, path, query, body):
        if found := re.fullmatch(r"/schemas/(ids|guids)/([-\w]+)", path):
            schema_id = int(found[2]) if found[1] == "ids" else uuid.UUID(found[2]).int
            if found[1] == "ids" and schema_id >= 2**31:
                return NO_ROUTE
            return self._by_id(schema_id, query)
        if found := re.fullmatch(r"/subjects/([^/]+)(?:/versions(?:/(\d+|latest))?)?", path):
            subject = unquote(found[1])
            if body is None:
                return self._by_version(subject, found[2], query)
            schema_id = self.register(subject, body)
            version = self.subjects[subject].index(schema_id) + 1
            return 200, {**self._described(schema_id, None), "subject": subject, "version": version}
        return NO_ROUTE

    def _by_id(self, schema_id, query):
        (subject,) = query.get("subject", [None])
        for context in (self, *self.contexts):
            if schema_id in context.subjects.get(subject, ()):
                return 200, context._described(schema_id, query)
        if not 0 < schema_id <= len(self.schemas):
            return 404, {"error_code": 40403, "message": f"Schema {schema_id} not found"}
        return 200, self._described(schema_id, query)

    def _by_version(self, subject, version, query):
        if not (versions := self.subjects.get(subject)):
            return no_subject(subject)
        version = len(versions) if version == "latest" else int(version)
        if version > len(versions):
            return 404, {"error_code": 40402, "message": f"Version {version} not found."}
        described = self._described(versions[version - 1], query)
        return 200, {**described, "subject": subject, "version": version}

    def _described(self, schema_id, query):
        schema = {**self.schemas[schema_id - 1], "id": schema_id}
        schema["guid"] = str(uuid.UUID(int=schema_id))
        if schema.get("schemaType") == "AVRO":
            del schema["schemaType"]
        if schema.get("schemaType") == "PROTOBUF" and "{" not in schema["schema"]:
            # Confluent's Python client registers a descriptor, and registries keep it as text.
            file = FileDescriptorProto.FromString(b64decode(schema["schema"]))
            schema["schema"] = (
                self._serialized(file) if _asks_for_descriptor(query) else proto_text(file)
            )
        return schema

    def _serialized(self, file):
        return b64encode(file.SerializeToString()).decode()

    def handle_error(self, request, client_address):
        """Clients that hang up or fail the handshake are part of the tests."""


class Karapace(Registry):
    """Differs from Confluent's as Karapace's controller and routers do."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.forbidden = set()
        """Subjects that the user may not read."""
        self.hides_subjects = False
        """Whether it calls those missing, as later versions do."""

    def _by_id(self, schema_id, query):
        if not any(schema_id in ids for s, ids in self.subjects.items() if s not in self.forbidden):
            return 404, {"error_code": 40403, "message": "Schema not found"}
        stored = self._described(schema_id, None)
        if _asks_for_descriptor(query) and (
            stored.get("references") or "java_multiple_files" in stored["schema"]
        ):
            return 500, {"error_code": 500, "message": "Internal server error"}
        return 200, self._described(schema_id, query)

    def _serialized(self, file):
        """It marks a proto3 `optional` as such but leaves out its oneof, which is invalid."""
        for message in file.message_type:
            for field in message.field:
                if field.proto3_optional:
                    field.ClearField("oneof_index")
                    message.oneof_decl.pop()
        return super()._serialized(file)

    def _by_version(self, subject, version, query):
        if subject in self.forbidden:
            return no_subject(subject) if self.hides_subjects else (403, {"message": "Forbidden"})
        return super()._by_version(subject, version, {})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, url = self.server, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        registry.requests.append(url.path)
        if registry.fault:
            status, body = registry.fault() if callable(registry.fault) else registry.fault
        elif registry.authorization not in (None, self.headers.get("Authorization")):
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            status, body = registry.answer(
                url.path, parse_qs(url.query), json.loads(sent or "null")
            )
        encoded = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def running_registry(tls=None, kind=Registry):
    """`tls` is a server's `ssl.SSLContext`."""
    with kind(tls) as registry:
        thread = threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield registry
        finally:
            registry.shutdown()
