"""One bound on the work of every route under `/api/`, so that no team's requests starve another's.

Each evaluation has a queue, from which one request runs at a time. A route only has to name its
evaluation in the `evaluation` parameter, and to do its work before it starts to answer.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

from starlette.datastructures import QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streameval.engine.report import Report
from streameval.serving.access import API
from streameval.serving.budget import Budget

MOST_WAITING = 32
"""In one queue: several open pages' requests, and well under the cap on connections."""
MOST_AT_ONCE = 4
"""Of all queues together. They share one interpreter, so more would only take more memory."""
SHARE, BURST_S = 0.5, 10
"""A queue that is never empty rests for as long as it works, once it has worked for a while."""
_MOST_QUEUES = 1000
"""Past this the empty ones are forgotten, since any made-up path gets one."""


class _Queue:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.budget = Budget(burst_s=BURST_S)
        self.length = 0

    @contextmanager
    def joined(self) -> Iterator[None]:
        self.length += 1
        try:
            yield
        finally:
            self.length -= 1


class Turns:
    """Middleware. A request waits with no thread, and leaves its queue if its client goes."""

    def __init__(self, app: ASGIApp, reports: Callable[[], Sequence[Report]]) -> None:
        self._app, self._reports = app, reports
        self._queues: dict[tuple[str, str], _Queue] = {}
        self._places = asyncio.Semaphore(MOST_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(API):
            await self._app(scope, receive, send)
        elif (queue := self._queue_of(scope)).length < MOST_WAITING:
            await self._answer_in_turn(queue, scope, receive, send)
        else:
            error = {"error": "too many requests for this evaluation are waiting"}
            await JSONResponse(error, 429, {"Retry-After": "5"})(scope, receive, send)

    async def _answer_in_turn(
        self, queue: _Queue, scope: Scope, receive: Receive, send: Send
    ) -> None:
        async with AsyncExitStack() as held:
            held.enter_context(queue.joined())

            async def answer(message: Message) -> None:
                await held.aclose()  # A client that reads slowly must not keep the turn.
                await send(message)

            if await _before_client_goes(self._take_turn(queue, held), receive):
                await self._app(scope, receive, answer)

    async def _take_turn(self, queue: _Queue, held: AsyncExitStack) -> None:
        await held.enter_async_context(queue.turn)
        await asyncio.sleep(queue.budget.wait_s(SHARE))
        await held.enter_async_context(self._places)
        started = time.monotonic()
        held.callback(lambda: queue.budget.spend(time.monotonic() - started))

    def _queue_of(self, scope: Scope) -> _Queue:
        """Requests that name no evaluation, such as the overview's, queue by their endpoint."""
        name = QueryParams(scope["query_string"]).get("evaluation")
        if name and any(report.name == name for report in self._reports()):
            key = ("evaluation", name)
        else:
            key = ("endpoint", "/".join(scope["path"].split("/")[:4]))
        if len(self._queues) > _MOST_QUEUES:
            self._queues = {key: queue for key, queue in self._queues.items() if queue.length}
        return self._queues.setdefault(key, _Queue())


async def _before_client_goes(waiting: Coroutine[None, None, None], receive: Receive) -> bool:
    """Waits, but gives up and says False as soon as the client has disconnected."""

    async def disconnection() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    gone, done = asyncio.create_task(disconnection()), asyncio.create_task(waiting)
    try:
        await asyncio.wait([gone, done], return_when=asyncio.FIRST_COMPLETED)
        return not gone.done()
    finally:
        gone.cancel()
        done.cancel()
        await asyncio.wait([gone, done])
