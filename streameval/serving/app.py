"""The HTTP routes."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import chain
from typing import Protocol

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from streameval.config.http import Http
from streameval.engine.report import Report
from streameval.serving.access import HostGate, PasswordGate, is_loopback
from streameval.serving.exposition import Lines, scrape_pieces
from streameval.serving.page.routes import routes as page_routes
from streameval.serving.status import ConfigStatus, Status, process_text
from streameval.serving.turns import Turns

_HEALTHY, _READY = "/-/healthy", "/-/ready"
_CHUNK_BYTES = 2**20


class Service(Protocol):
    """What the routes ask of the running service, from any thread. Nothing here may block."""

    @property
    def config_status(self) -> ConfigStatus: ...

    def reports(self) -> Sequence[Report]: ...

    def lines(self) -> Sequence[Lines]: ...

    def statuses(self) -> Sequence[Status]: ...


def create_app(service: Service, http: Http) -> Starlette:
    # A scrape and the probes run on the event loop, so they answer while the thread pool is busy.
    async def metrics(request: Request) -> Response:
        own = process_text(service.statuses(), service.config_status)
        pieces = chain(scrape_pieces(service.lines()), [own])
        return StreamingResponse(_in_chunks(pieces), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def healthy(request: Request) -> Response:
        statuses = service.statuses()
        stuck = [status for status in statuses if status.stuck]
        return _probe([] if "any" in request.query_params and len(stuck) < len(statuses) else stuck)

    async def ready(request: Request) -> Response:
        statuses, query = service.statuses(), request.query_params
        if names := set(query.getlist("evaluation")):
            statuses = [status for status in statuses if status.name in names]
            if len(statuses) < len(names):
                return PlainTextResponse("no such evaluation\n", 404)
        if not statuses:
            return PlainTextResponse("starting\n", 503)
        unready = [status for status in statuses if status.why_unready]
        return _probe([] if "any" in query and len(unready) < len(statuses) else unready)

    middleware = [Middleware(GZipMiddleware, compresslevel=1)]
    if http.basic_auth is not None:
        middleware.append(Middleware(PasswordGate, http.basic_auth, open_paths=(_HEALTHY, _READY)))
    elif is_loopback(http):
        middleware.append(Middleware(HostGate, http, service.reports))
    middleware.append(Middleware(Turns, service.reports))
    routes = [
        Route("/metrics", metrics),
        Route(_HEALTHY, healthy),
        Route(_READY, ready),
        *page_routes(
            service.reports, statuses=service.statuses, config=lambda: service.config_status
        ),
    ]
    return Starlette(routes=routes, middleware=middleware)


async def _in_chunks(pieces: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Joining all the pieces would copy the whole scrape for every client."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
            await asyncio.sleep(0)  # Here the answer ends if its client has gone.
    yield bytes(chunk)


def _probe(failing: Sequence[Status]) -> Response:
    reasons = "".join(f"{status.name}: {status.why_unready}\n" for status in failing)
    return PlainTextResponse(reasons or "ok\n", 503 if reasons else 200)
