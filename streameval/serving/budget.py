"""A share of the one interpreter that all evaluations have between them."""

import math
import time


class Budget:
    """Lets work take a share of the time in the long run, and a burst of it after a rest."""

    def __init__(self, *, burst_s: float) -> None:
        self._burst_s = self._credit_s = burst_s
        self._counted_at = time.monotonic()

    def spend(self, seconds: float) -> None:
        self._credit_s -= seconds

    def wait_s(self, share: float, longest_s: float = math.inf) -> float:
        """How long the next work must wait. A debt that would take longer to pay is forgiven."""
        now = time.monotonic()
        earned_s, self._counted_at = (now - self._counted_at) * share, now
        self._credit_s = min(max(self._credit_s, -longest_s * share) + earned_s, self._burst_s)
        return max(-self._credit_s / share, 0)
