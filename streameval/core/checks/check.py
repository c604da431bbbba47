"""Objectives, the rates that they watch, and the incidents that are periods in which they fail."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from streameval.core.rules import Rules
from streameval.core.timeline.cells import Cell
from streameval.core.types import LONG_AGO

Objective = Literal[
    "min_recall",
    "min_precision",
    "max_recall_drop",
    "max_precision_drop",
    "max_recall_decay",
    "max_flag_rate_change",
    "scores_stuck",
    "min_f1",
    "max_false_positive_rate",
    "min_amount_recall",
]
Rate = Literal[
    "recall", "precision", "f1", "false_positive_rate", "amount_recall", "flag_rate", "same_score"
]
Ending = Literal[
    "recovered",
    "worsened",
    "disproved",
    "new_normal",
    "replaced",
    "no_outcomes",
    "withheld",
    "removed",
]
Standing = Literal["failing", "passing", "undecided"]
Reason = Literal[
    "incident", "covered", "holds", "unproven", "too_few", "stale", "waiting", "withheld"
]
NEVER = -LONG_AGO


class Form(Enum):
    """How an objective's limit gives the target of its rate."""

    BOUND = auto()
    """The limit is the target itself."""
    DROP = auto()
    """The usual rate less the limit."""
    DECAY = auto()
    """The rate of the version's first weeks less the limit."""
    FACTOR = auto()
    """The usual odds divided by the limit."""


@dataclass(frozen=True, eq=False)
class Watch:
    """A share of hits among hits and misses that must stay high, and the objectives on it."""

    rate: Rate
    hits: Mapping[Cell, float]
    """The cells that count as hits, each with how many it is."""
    misses: Mapping[Cell, float]
    objectives: Mapping[Objective, Form]
    """A bound comes first, since a fall through it is the bound's incident."""
    is_ceiling: bool = False
    """Whether the rate that people know is the share of the misses."""
    depends_on: tuple[Rate, ...] = ()
    """The rates that a problem of the data must spare for this one to be judged."""

    @property
    def cells(self) -> set[Cell]:
        return {*self.hits, *self.misses}

    @property
    def needs_negatives(self) -> bool:
        """Whether it is wrong until the labels of both classes are in."""
        return not self.cells.isdisjoint({Cell.FP, Cell.TN})

    @property
    def is_slow(self) -> bool:
        """Whether it follows weeks, and not minutes."""
        return Form.DECAY in self.objectives.values()

    def shown(self, share: float) -> float:
        """The rate that people know for a share of hits, and the other way round."""
        return 1 - share if self.is_ceiling else share


_TP, _FP, _FN, _TN = ({cell: 1.0} for cell in (Cell.TP, Cell.FP, Cell.FN, Cell.TN))
_FLAGGED, _PASSED = {Cell.FLAGGED: 1.0}, {Cell.PASSED: 1.0}
WATCHES = (
    Watch(
        "recall",
        hits=_TP,
        misses=_FN,
        objectives={"min_recall": Form.BOUND, "max_recall_drop": Form.DROP},
        depends_on=("recall",),
    ),
    Watch(
        "recall",
        hits=_TP,
        misses=_FN,
        objectives={"max_recall_decay": Form.DECAY},
        depends_on=("recall",),
    ),
    Watch(
        "precision",
        hits=_TP,
        misses=_FP,
        objectives={"min_precision": Form.BOUND, "max_precision_drop": Form.DROP},
        depends_on=("precision",),
    ),
    Watch(
        "f1",
        hits={Cell.TP: 2.0},
        misses=_FP | _FN,
        objectives={"min_f1": Form.BOUND},
        depends_on=("precision", "recall"),
    ),
    Watch(
        "false_positive_rate",
        hits=_TN,
        misses=_FP,
        objectives={"max_false_positive_rate": Form.BOUND},
        is_ceiling=True,
        depends_on=("precision",),
    ),
    Watch(
        "amount_recall",
        hits={Cell.TP_AMOUNT: 1.0},
        misses={Cell.FN_AMOUNT: 1.0},
        objectives={"min_amount_recall": Form.BOUND},
        depends_on=("recall",),
    ),
    Watch("flag_rate", _FLAGGED, _PASSED, {"max_flag_rate_change": Form.FACTOR}),
    Watch("flag_rate", _PASSED, _FLAGGED, {"max_flag_rate_change": Form.FACTOR}, is_ceiling=True),
    Watch("same_score", {}, {Cell.SCORE_DIRECTION: 1.0}, {"scores_stuck": Form.BOUND}, True),
)
RATE_OF = {objective: watch.rate for watch in WATCHES for objective in watch.objectives}
FORM_OF = {objective: form for watch in WATCHES for objective, form in watch.objectives.items()}


class Subject(NamedTuple):
    """What a check is about: a model version, or one segment value or class of it."""

    model: str
    version: str
    segment: str | None = None
    segment_value: str | None = None
    class_name: str | None = None

    @property
    def is_whole(self) -> bool:
        return self.segment is None and self.class_name is None


@dataclass(frozen=True)
class Incident:
    """A period in which a check fails. Its fields are saved in the state.

    `since`, `proven_until` and `until` are times of predictions. `detected_at` and `resolved_at`
    are when the service could know.
    """

    id: str
    subject: Subject
    objective: Objective
    limit: float
    since: int
    proven_until: int
    """The end of the period that proved it."""
    detected_at: int
    observed: float
    """The rate from `since` to the likeliest end of the fall."""
    usual: float | None
    """What was expected of that period. None for a bound that has no healthy past."""
    target: float
    sample_size: float
    target_level: float
    """The share of hits that it must regain, with the pattern of the week taken out."""
    usual_level: float | None = None
    is_rise: bool = False
    """Whether the rate is too high, and not too low."""
    usual_since: int = LONG_AGO
    """The setting when it opened."""
    worsenings: int = 0
    """How many incidents before it ended as `worsened`, in one unbroken fall."""
    until: int | None = None
    resolved_at: int | None = None
    ending: Ending | None = None

    @property
    def rate(self) -> Rate:
        return RATE_OF[self.objective]

    @property
    def end(self) -> int:
        """The time of predictions up to which it lasted, as far as is known."""
        return next(time for time in (self.until, self.resolved_at, NEVER) if time is not None)


class Status(NamedTuple):
    """How a check stood at the last look, and why."""

    reason: Reason
    observed: float
    """The rate of the latest outcomes. NaN with none."""
    expected: float
    """The bound, or the usual rate of those outcomes' hours. NaN if there is none yet."""
    outcomes: float
    """How many `observed` rests on."""
    since: int | None
    """The time of the earliest of them."""

    @property
    def standing(self) -> Standing:
        if self.reason in ("incident", "covered"):
            return "failing"
        return "passing" if self.reason == "holds" else "undecided"


class Blackout(NamedTuple):
    """A period of predictions that proves nothing, since its data was at fault or is excluded."""

    start: int
    end: int
    rates: tuple[Rate, ...] | None = None
    """Those that it spoils. None is all."""
    is_current: bool = False
    """Whether its cause is still there."""


@dataclass(frozen=True)
class Policy:
    """An evaluation's configuration, as far as it bears on the checks."""

    evaluation: str
    limits: Callable[[Subject], Mapping[Objective, float]]
    """The objectives that are set for a subject."""
    objectives: frozenset[Objective]
    """Those that a whole version has."""
    part_objectives: frozenset[Objective]
    """Those that any segment value or class has."""
    rules: Rules
    max_lateness: int
    step: int
    shortest_window: int
    longest_window: int
    min_outcomes: int
    max_models: int
    class_names: Mapping[str, str]
    """How the configuration spells classes, by their label text."""
    is_weighted: bool = False
    already_joined: bool = False
    usual_since: int = LONG_AGO
    excluded: Sequence[Blackout] = ()
    single_look: bool = False
    """The outcomes have no times, and are judged once."""
