"""Tells an open transaction from a reader that fails in silence, as kafka-python's can."""

import logging

from streameval.errors import UnavailableError
from streameval.sources.kafka.client import Admin, Offsets
from streameval.sources.kafka.messages import named

log = logging.getLogger(__name__)

STALL_S = 15
_WARNING_INTERVAL_S = 600


class StalledError(UnavailableError):
    """Kafka has committed records for us, and none comes."""


class StallWatch:
    """A periodic check on the partitions that have lag and do not move."""

    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._behind: Offsets = {}
        self._stable: Offsets = {}
        """Both as of the last check."""
        self._checked_at = self._next_warning_at = -float("inf")

    def check(self, behind: Offsets, now: float) -> None:
        """`behind` has the positions of the partitions that are short of their high watermark."""
        if now - self._checked_at < STALL_S:
            return
        stuck = [partition for partition, at in behind.items() if self._behind.get(partition) == at]
        was_stable, self._stable = self._stable, self._admin.offsets(behind, "stable")
        self._behind, self._checked_at = behind, now
        for partition in stuck:
            where = f"{named(partition)} at offset {behind[partition]}"
            # What a transaction has only just committed has had no time to come.
            if was_stable[partition] > behind[partition]:
                # While others move, this one may only be waiting its turn.
                if len(stuck) == len(behind):
                    raise StalledError(f"Kafka sends no records from {where}, though it has some")
            elif self._stable[partition] <= behind[partition] and now >= self._next_warning_at:
                self._next_warning_at = now + _WARNING_INTERVAL_S
                log.warning("an open transaction blocks %s; the windows wait for it", where)
