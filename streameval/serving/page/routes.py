"""The page, its static files and its JSON API over HTTP."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from streameval.engine.past.spans import RequestError
from streameval.engine.report import Report
from streameval.serving.page.assets import MEDIA_TYPES, content_security_policy, static_files
from streameval.serving.page.endpoints import ENDPOINTS, Endpoint
from streameval.serving.page.overview import describe_evaluations
from streameval.serving.page.selection import NoSuchViewError
from streameval.serving.status import ConfigStatus, Status

_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": content_security_policy(
        script="'self'", style="'self'", img="'self'", connect="'self'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def routes(
    reports: Callable[[], Sequence[Report]],
    clock: Callable[[], float] = time.time,
    statuses: Callable[[], Sequence[Status]] = list,
    config: Callable[[], ConfigStatus] = ConfigStatus,
) -> list[BaseRoute]:
    """`reports` is empty while the state is loading, and is called from worker threads."""

    # Starlette runs plain functions in its thread pool, which keeps the probes responsive.
    def static(request: Request, page: str = "index.html") -> Response:
        name = request.path_params.get("name", page)
        if name not in static_files():
            return _json({"error": "no such file"}, 404)
        media_type = MEDIA_TYPES[name.rpartition(".")[2]]
        return Response(static_files()[name], headers=_HEADERS, media_type=media_type)

    def evaluations(request: Request) -> Response:
        if request.query_params:
            return _json({"error": _unknown_parameter(next(iter(request.query_params)), ())}, 400)
        stopped = [
            {"name": s.name, "tags": s.tags, "fault": s.fault} for s in statuses() if s.fault
        ]
        refused = [{"name": name, "problem": why} for name, why in config().files.items() if why]
        own = {"stopped": stopped, "refused_files": refused, "wall_time": clock()}
        return _json(describe_evaluations(reports()) | own)

    def answer(endpoint: Endpoint, request: Request) -> Response:
        if not (current := reports()):
            return _json({"error": "the state is still loading"}, 503)
        try:
            found = endpoint.answer(
                current, _query(request, endpoint.parameters) | request.path_params
            )
        except RequestError as error:
            return _json({"error": str(error)}, 400)
        except NoSuchViewError as error:
            return _json({"error": str(error)}, 404)
        return found if isinstance(found, Response) else _json(found)

    api = [
        Route("/api/v1/evaluations", evaluations),
        *(Route(f"/api/v1/{each.path or each.name}", partial(answer, each)) for each in ENDPOINTS),
    ]

    def unknown(request: Request) -> Response:
        if request.url.path.endswith("/"):
            return RedirectResponse(request.url.replace(path=request.url.path.rstrip("/")))
        known = ", ".join(route.path for route in api)
        return _json({"error": f"no such endpoint; choose from {known}"}, 404)

    return [
        Route("/", static),
        Route("/runbook", partial(static, page="runbook.html")),
        Route("/static/{name}", static),
        *api,
        Route("/api/{rest:path}", unknown),
    ]


def _query(request: Request, known: Sequence[str]) -> dict[str, str]:
    """Raises `RequestError` for a parameter that would otherwise be ignored in silence."""
    query = {}
    for name in request.query_params:
        values = [*dict.fromkeys(request.query_params.getlist(name))]
        if name not in known:
            raise RequestError(_unknown_parameter(name, known))
        if len(values) > 1 and name != "by":
            raise RequestError(f"`{name}` takes one value, but is given {len(values)}")
        query[name] = ",".join(values)
    return query


def _unknown_parameter(name: str, known: Sequence[str]) -> str:
    choices = f"choose from {', '.join(known)}" if known else "this endpoint takes none"
    return f"no parameter {name!r}; {choices}"


def _json(document: object, status: int = 200) -> Response:
    """msgspec writes NaN as null."""
    return Response(msgspec.json.encode(document), status, _HEADERS, "application/json")
