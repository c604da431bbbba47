"""Clients that say nothing, or never read, are capped and time out. Others are served."""

import threading
import tracemalloc
from contextlib import ExitStack, contextmanager, suppress

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from streameval.config.http import Http
from streameval.service.open_files import raise_file_limit
from streameval.serving import connections
from streameval.serving.server import listening
from tests.support.programs import eventually
from tests.support.service import fetch, idle_connections

BODY = bytes(range(128)) * 100_000
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"


@contextmanager
def serving(answer=lambda: BODY):
    app = Starlette(routes=[Route("/metrics", lambda _: Response(answer()))])
    with listening(app, Http(listen="127.0.0.1:0")) as url:
        yield url


def is_ended(client):
    """Reads what the server has sent."""
    client.setblocking(False)
    with suppress(BlockingIOError):
        with suppress(ConnectionResetError):
            while client.recv(2**20):
                pass
        return True
    return False


@pytest.mark.parametrize("sent", [b"", REQUEST], ids=["silent", "deaf"])
def test_a_crowd_is_capped_and_a_scrape_gets_through(sent, monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_S", 3600)
    raise_file_limit()
    with ExitStack() as stack:
        url = stack.enter_context(serving())
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        crowd = stack.enter_context(idle_connections(url, 1100, sent))
        assert fetch(f"{url}/metrics") == (200, BODY.decode())
        assert tracemalloc.get_traced_memory()[1] < 150e6, "the answers are 14 GB in all"
        tracemalloc.stop()
        eventually(lambda: sum(not is_ended(c) for c in crowd) <= connections.MAX_CONNECTIONS)


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nHo"])
def test_a_client_that_sends_no_request_times_out(sent, monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_S", 0.2)
    with serving() as url, idle_connections(url, 1, sent) as (client,):
        eventually(lambda: is_ended(client), timeout_s=20)


def test_a_client_that_never_reads_times_out_but_a_slow_answer_does_not(monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_S", 1)
    ended, end = threading.Event(), connections._Connection.end
    monkeypatch.setattr(connections._Connection, "end", lambda self: (end(self), ended.set()))
    with (
        serving(lambda: ended.wait(60) and b"late") as slow,
        idle_connections(slow, 1, REQUEST) as (patient,),
        serving() as url,
        idle_connections(url, 1, REQUEST) as (deaf,),
    ):
        assert patient.makefile("rb").read().endswith(b"late")
        # It is reset, unless it reads what was sent before the server has closed the socket.
        with suppress(ConnectionResetError):
            assert len(deaf.makefile("rb").read()) < len(BODY)
