"""Plays the demo's events in real time."""

import heapq
import json
import logging
import random
import threading
import time
from collections.abc import Callable

from streameval.demo.stream import digit_events, events, in_fault, in_scanner_fault, is_stuck
from streameval.errors import UnavailableError

logger = logging.getLogger(__name__)

Send = Callable[[str, bytes, int], None]
"""Takes a topic, a value and a timestamp in epoch milliseconds."""

_NEWS = {
    in_fault: (
        "one of the champion's features broke; watch its recall fall",
        "the champion's feature is mended; recall will recover",
    ),
    in_scanner_fault: (
        "the scanner of zip_code_digits cuts off the digits' tops; see which suffer",
        "the scanner of zip_code_digits is mended",
    ),
    is_stuck: (
        "the champion scores every case 0; see the checks that need no labels",
        "the champion's scores vary again",
    ),
}
"""For each fault, what is logged as it begins and as it ends."""


class Feed:
    """The constructor sends the history. The rest follows from a thread, until `close`."""

    def __init__(self, send: Send, run: str) -> None:
        self._send, self._run = send, run
        self._started = time.time()
        self._events = heapq.merge(
            events(random.Random(0)), digit_events(random.Random(0)), key=lambda event: event.time
        )
        self._next = next(self._events)
        self._stop = threading.Event()
        self._send_until(0)
        self._thread = threading.Thread(target=self._play, name="demo", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _play(self) -> None:
        before = 0.0
        while not self._stop.wait(0.1):
            now = time.time() - self._started
            try:
                self._send_until(now)
            except UnavailableError as error:
                logger.warning("demo: %s; retrying", error)
                self._stop.wait(5)
            for holds, (beginning, ending) in _NEWS.items():
                if holds(now) != holds(before):
                    logger.info("demo: %s", beginning if holds(now) else ending)
            before = now

    def _send_until(self, now: float) -> None:
        while (event := self._next).time <= now:
            value = json.dumps(event.value | {"run": self._run}).encode()
            self._send(event.topic, value, int((self._started + event.time) * 1000))
            self._next = next(self._events)
