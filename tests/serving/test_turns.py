"""The bound on the API's work, on a route that knows nothing of it."""

import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from starlette.responses import PlainTextResponse

from streameval.config.http import Http
from streameval.serving import turns
from streameval.serving.app import create_app
from streameval.serving.budget import Budget
from streameval.serving.server import listening
from tests.support.evaluating import config_of
from tests.support.programs import eventually
from tests.support.service import fetch, idle_connections

NAMES = ["heavy", "light", *(f"team{number}" for number in range(8))]


@pytest.fixture
def api():
    started, may_end = [], threading.Event()

    def work(request):
        started.append(request.query_params["evaluation"])
        if "slow" in request.query_params:
            may_end.wait(60)
        return PlainTextResponse("x" * int(request.query_params.get("bytes", 1)))

    settings = config_of().evaluations["fraud"]
    reports = [SimpleNamespace(name=name, settings=settings) for name in NAMES]
    http = Http(listen="127.0.0.1:0")
    app = create_app(SimpleNamespace(reports=lambda: reports, statuses=list), http)
    app.router.add_route("/api/v1/work", work)
    app.router.routes.insert(0, app.router.routes.pop())
    with listening(app, http) as url:

        def asking(query, count=1):
            request = f"GET /api/v1/work?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n"
            return idle_connections(url, count, request.encode())

        def status(evaluation):
            return fetch(f"{url}/api/v1/work?evaluation={evaluation}")[0]

        yield SimpleNamespace(asking=asking, status=status, started=started, may_end=may_end)
        may_end.set()


def test_a_flood_holds_up_only_its_evaluation_and_does_no_work_once_abandoned(api):
    with api.asking("evaluation=heavy&slow", turns.MOST_WAITING + 1) as clients:
        assert clients[-1].recv(12) == b"HTTP/1.1 429"
        assert api.status("light") == 200
    assert api.status("light") == 200  # By now the server has seen them go.
    api.may_end.set()
    assert api.status("heavy") == 200
    assert api.started.count("heavy") == 2


def test_only_a_few_requests_run_at_once(api):
    with ExitStack() as stack:
        for name in NAMES:
            stack.enter_context(api.asking(f"evaluation={name}&slow"))
        eventually(lambda: len(api.started) >= turns.MOST_AT_ONCE)
        time.sleep(0.2)
        assert len(api.started) == turns.MOST_AT_ONCE
        api.may_end.set()
        eventually(lambda: len(api.started) == len(NAMES))


def test_a_client_that_does_not_read_keeps_no_turn(api):
    with api.asking("evaluation=heavy&bytes=20000000") as (reader,):
        eventually(lambda: bool(api.started))
        assert api.status("heavy") == 200
        assert reader.recv(12) == b"HTTP/1.1 200", "it has not been cut off meanwhile"


def test_a_budget_allows_a_burst_then_its_share(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    budget = Budget(burst_s=1)
    budget.spend(1)
    assert budget.wait_s(0.1) == 0
    budget.spend(2)
    assert budget.wait_s(0.1) == pytest.approx(20)
    assert budget.wait_s(0.1, longest_s=5) == pytest.approx(5)
    now[0] = 1000
    assert budget.wait_s(0.1) == 0
    budget.spend(2)
    assert budget.wait_s(0.1) == pytest.approx(10), "a long rest saves up no more than the burst"
