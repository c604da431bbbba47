"""What the counts cannot say of the streams: when each was heard, and what was lately rejected."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from streameval.core.events import distinct
from streameval.core.types import DAY, HOUR, MINUTE, Ints

REMEMBERED_DAYS = 8
LOSS_LASTS = HOUR
"""How long a loss of records is a problem."""
_SPELL, _SPELL_EVENTS = 5 * MINUTE, 50


def tick_for(label_wait: int) -> int:
    """The time within which records are heard as one."""
    return max(min(MINUTE, label_wait) // 4, 1)


@dataclass(frozen=True)
class Rhythm:
    """When a stream's records were written, and the pauses between them.

    >>> rhythm = Rhythm(0).hearing(np.array([MINUTE, 4 * MINUTE, 5 * MINUTE]), tick=MINUTE)
    >>> rhythm.pauses, rhythm.longest_pause() // MINUTE
    (2, 3)
    """

    heard_at: int
    """Its latest record, or when it was first listened for."""
    first_heard_at: int | None = None
    pauses: int = 0
    longest: dict[int, int] = field(default_factory=dict)
    """The longest pause that ended on each of the latest days, by the day's number."""

    def hearing(self, times: Ints, tick: int) -> "Rhythm":
        """Records within one tick come with no pause, so that a batch is heard once."""
        if self.first_heard_at is None:
            first = int(times.min())
            return Rhythm(first, first).hearing(times, tick)
        ticks = distinct(np.append(times[times > self.heard_at], self.heard_at) // tick)
        days, pauses = ticks[1:] * tick // DAY, np.diff(ticks) * tick
        heard_at = max(self.heard_at, int(times.max()))
        oldest = heard_at // DAY - REMEMBERED_DAYS
        longest = {day: pause for day, pause in self.longest.items() if day >= oldest}
        for day in np.unique(days[days >= oldest]).tolist():
            longest[day] = max(longest.get(day, 0), int(pauses[days == day].max()))
        return replace(self, heard_at=heard_at, pauses=self.pauses + len(pauses), longest=longest)

    def longest_pause(self, since: int | None = None) -> int:
        own = (pause for day, pause in self.longest.items() if since is None or day >= since // DAY)
        return max(own, default=0)


@dataclass(frozen=True)
class Intake:
    """A stream's events up to some time, or between two: the accepted, and the rest by reason."""

    accepted: int = 0
    rejected: Mapping[str, int] = field(default_factory=dict)
    time: int | None = None

    @property
    def events(self) -> int:
        return self.accepted + sum(self.rejected.values())

    def since(self, earlier: "Intake") -> "Intake":
        rejected = Counter(self.rejected) - Counter(earlier.rejected)
        return Intake(self.accepted - earlier.accepted, rejected)


@dataclass(frozen=True)
class Loss:
    """A period in which the join of another system may have lost something."""

    message: str
    since: int
    until: int
    spoils_from: int
    """The earliest prediction that it can bear on."""


@dataclass
class Health:
    """The saved facts from which, with the counts, problems are judged."""

    rhythms: dict[str, Rhythm] = field(default_factory=dict)
    """By stream, as are the next two."""
    marks: dict[str, tuple[Intake, Intake]] = field(default_factory=dict)
    """The totals at the start of the previous spell and of this one. What came since is recent."""
    id_shapes: dict[str, list[str]] = field(default_factory=dict)
    """Of the latest ids. A shape has no letter or digit of its id."""
    lost_records: int | None = None
    lost_at: int | None = None
    loss: Loss | None = None
    """The latest."""

    def copy(self) -> "Health":
        parts = dict(self.rhythms), dict(self.marks), dict(self.id_shapes)
        return Health(*parts, self.lost_records, self.lost_at, self.loss)

    def hear(self, stream: str, times: Ints, label_wait: int) -> None:
        tick = tick_for(label_wait)
        self.rhythms[stream] = self.rhythms.get(stream, Rhythm(0)).hearing(times, tick)

    def note_intake(self, stream: str, totals: Intake, watermark: int | None) -> None:
        """A spell ends once it has lasted five minutes and holds enough events to judge."""
        older, newer = self.marks.setdefault(stream, (totals, totals))
        if watermark is None:
            return
        self.rhythms.setdefault(stream, Rhythm(watermark))
        if newer.time is None:
            self.marks[stream] = older, replace(newer, time=watermark)
        elif watermark >= newer.time + _SPELL and totals.since(newer).events >= _SPELL_EVENTS:
            self.marks[stream] = newer, replace(totals, time=watermark)

    def note_loss(self, loss: Loss, watermark: int | None) -> None:
        """An earlier one that is still a problem becomes part of it."""
        if (earlier := self.loss) and (watermark is None or watermark < earlier.until + LOSS_LASTS):
            loss = replace(loss, since=min(earlier.since, loss.since))
            loss = replace(loss, spoils_from=min(earlier.spoils_from, loss.spoils_from))
        self.loss = loss

    def note_losses(self, lost_records: int, now: int | None) -> None:
        if self.lost_records is None:
            self.lost_records = lost_records
        elif lost_records > self.lost_records and now is not None:
            self.lost_records, self.lost_at = lost_records, now
