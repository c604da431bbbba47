"""How far the job has come, judged from the progress rows that each checkpoint publishes."""

from collections import deque

from streameval.sources.protocol import Partition

QUIET_CHECKPOINTS = 3


class JobClock:
    """The job's own clock, less the lag of its slowest partition.

    A partition that gave nothing during three whole checkpoints is caught up. A job that is down
    or stuck completes no checkpoint, so its clock stands still. A checkpoint's progress can be
    read before its counts, so a lag that shrinks is believed only at the next checkpoint.

    >>> clock = JobClock(checkpoint_interval=10)
    >>> for beat in (100, 110, 120, 130):
    ...     clock.beat(beat)
    >>> clock.read(Partition("labels", 0), written=70, read_at=125)
    >>> clock.reading
    75
    """

    def __init__(self, checkpoint_interval: int) -> None:
        self._interval = checkpoint_interval
        self._beats = deque[int](maxlen=QUIET_CHECKPOINTS + 1)
        self._lags = deque[int](maxlen=2)
        self._latest: dict[Partition, tuple[int, int]] = {}

    def beat(self, job_time: int) -> None:
        self._beats.append(job_time)
        self._lags.append(self._lag)

    def read(self, partition: Partition, written: int, read_at: int) -> None:
        """The job had read a record with the Kafka timestamp `written` by the time `read_at`."""
        known = self._latest.get(partition, (written, read_at))
        self._latest[partition] = max(known[0], written), max(known[1], read_at)

    @property
    def job_time(self) -> int:
        """The job's clock at the oldest checkpoint that `reading` rests on."""
        return self._beats[0]

    @property
    def reading(self) -> int | None:
        if len(self._beats) <= QUIET_CHECKPOINTS:
            return None
        oldest, newest = self._beats[0], self._beats[-1]
        lag = max(self._lag, *self._lags)
        # After a gap, wait until every partition has had its checkpoints to show a backlog.
        return min(newest, oldest + (QUIET_CHECKPOINTS + 1) * self._interval) - lag

    @property
    def _lag(self) -> int:
        lags = (at - written for written, at in self._latest.values() if at >= self._beats[0])
        return max([0, *lags])
