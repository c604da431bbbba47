"""Who may ask: a password, or else the name by which the service was reached."""

import base64
import ipaddress
import secrets
import socket
from collections.abc import Callable, Collection, Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from streameval.config.http import BasicAuth, Http, parse_address
from streameval.config.root import Config
from streameval.engine.report import Report

API = "/api/"


def is_loopback(http: Http) -> bool:
    """Whether only this machine can connect."""
    host, _ = parse_address(http.listen)
    try:
        addresses = {found[-1][0] for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return False
    return all(ipaddress.ip_address(address).is_loopback for address in addresses)


def exposed_ids_warning(config: Config) -> str | None:
    names = [name for name, evaluation in config.evaluations.items() if evaluation.examples]
    if not names or config.http.basic_auth or is_loopback(config.http):
        return None
    return (
        f"the ids in the examples of {', '.join(names)} are served with no password to anyone who "
        f"can reach {config.http.listen}; set `http.basic_auth`"
    )


class PasswordGate:
    """Basic authentication, on every path but the open ones."""

    def __init__(self, app: ASGIApp, auth: BasicAuth, open_paths: Collection[str]) -> None:
        self._app, self._open_paths = app, open_paths
        self._token = base64.b64encode(
            f"{auth.username}:{auth.password.get_secret_value()}".encode()
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        known = scheme.lower() == "basic" and secrets.compare_digest(token.encode(), self._token)
        if known or scope["path"] in self._open_paths:
            await self._app(scope, receive, send)
        else:
            challenge = {"WWW-Authenticate": 'Basic realm="streameval", charset="UTF-8"'}
            await PlainTextResponse("unauthorized\n", 401, challenge)(scope, receive, send)


class HostGate:
    """While there are ids to serve, refuses the API to requests that name another site in `Host`.

    A web page can point its own name at 127.0.0.1, and so read what the browser can reach there.
    That is DNS rebinding, and the name is the only sign of it.
    """

    def __init__(self, app: ASGIApp, http: Http, reports: Callable[[], Sequence[Report]]) -> None:
        self._app, self._reports = app, reports
        self._names = {"localhost", parse_address(http.listen)[0].lower()}
        if http.external_url:
            self._names.add(_host_in(urlsplit(http.external_url).netloc))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_ids = any(report.settings.examples for report in self._reports())
        host = _host_in(Headers(scope=scope).get("host", "localhost"))
        if has_ids and scope["path"].startswith(API) and not self._is_own(host):
            error = "this host name is not known; to use it, put it in `http.external_url`"
            await JSONResponse({"error": error}, 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _is_own(self, host: str) -> bool:
        try:
            ipaddress.ip_address(host)  # An address cannot be pointed anywhere else.
        except ValueError:
            return host in self._names
        return True


def _host_in(authority: str) -> str:
    """
    >>> _host_in("[::1]:80"), _host_in("LocalHost.:80"), _host_in("ml.example")
    ('::1', 'localhost', 'ml.example')
    """
    host, colon, port = authority.rpartition(":")
    return (host if colon and port.isdecimal() else authority).strip("[]").lower().removesuffix(".")
