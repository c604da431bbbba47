"""An evaluation at one instant, as plain values. `view` reads numbers from them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from streameval.config.evaluation import Evaluation
from streameval.core.aggregates.activity import Activity, Pending
from streameval.core.aggregates.base import Aggregate
from streameval.core.causes.findings import Findings
from streameval.core.causes.inquiry import Material
from streameval.core.comparison.pairing import is_among
from streameval.core.dictionary import Name, Term, folded
from streameval.core.examples import Example, Key
from streameval.core.health import Health
from streameval.core.tally import COUNT, Tally
from streameval.core.timeline.cells import Legend
from streameval.core.timeline.meetings import Labelling
from streameval.core.timeline.timeline import Timeline
from streameval.core.windows import Window
from streameval.engine.verdicts import Verdicts
from streameval.sources.protocol import Partition, Progress

Kind = TypeVar("Kind", bound=Aggregate)


@dataclass(frozen=True, eq=False)
class Counts(Generic[Kind]):
    """One aggregate's cells in one window."""

    aggregate: Kind
    window: Window
    cells: Tally
    fill_ratio: float
    """How much of the window they have observed."""

    def of(self, model: "ModelVersion") -> "Counts[Kind]":
        return replace(self, cells=self.cells.of_models(model.codes))


@dataclass(frozen=True)
class ModelVersion:
    """One version of one model, or `__other__` for all those past the limit."""

    name: Name
    codes: tuple[int, ...]
    first_seen: int
    last_seen: int


@dataclass(frozen=True, eq=False)
class Segment:
    """A field to slice by, with the values that some window has."""

    number: int
    terms: dict[int, Term]
    """By code. The first `limit` of them are shown under their own names."""
    limit: int

    @cached_property
    def values(self) -> dict[str, list[int]]:
        """The values that are shown, in order, each with the codes that it sums."""
        return {name[0]: codes for name, codes in folded(self.terms, self.limit).items()}


@dataclass(frozen=True)
class StreamTotals:
    """What became of a stream's events since the evaluation began."""

    events: int = 0
    duplicates: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    last_event: int | None = None
    causes: dict[str, str] = field(default_factory=dict)
    """For each reason, what was wrong with the events that the decoder last rejected for it."""
    spellings: dict[str, str] = field(default_factory=dict)
    """How the events spell the newest few classes, which are counted in lower case."""
    ignored: dict[str, int] = field(default_factory=dict)
    """By field, the values that were of no use, and whose events count without them."""


@dataclass(frozen=True)
class Totals:
    """A join's counters."""

    streams: Mapping[str, StreamTotals]
    corrected_labels: int = 0
    lost_records: int = 0
    """Those that another system lost, beside what the source reports."""


@dataclass(frozen=True)
class SourceStatus:
    """How a live source is doing."""

    problem: str | None = None
    progress: Mapping[Partition, Progress] = field(default_factory=dict)
    clock_skew_seconds: float = 0

    @property
    def lags(self) -> dict[Partition, int]:
        return {key: at.lag for key, at in self.progress.items() if at.lag is not None}


@dataclass(frozen=True, eq=False)
class Report:
    """Everything that is known of one evaluation. It never changes, so any thread can read it."""

    name: str
    settings: Evaluation
    watermark: int | None
    """None for files with no times, and until each partition has a clock."""
    lengths: Mapping[str, int | None]
    """Of each configured window. None where it holds everything."""
    counts: Sequence[Counts[Any]]
    """Those with the longest history first."""
    models: Sequence[ModelVersion]
    """The live ones, in order of name."""
    segments: Mapping[str, Segment]
    streams: Mapping[str, StreamTotals]
    corrected_labels: int = 0
    lost_records: int = 0
    source: SourceStatus | None = None
    """None for files."""
    examples: Mapping[Key, Example] = field(default_factory=dict, repr=False)
    """The newest errors, and more of them than are shown."""
    health: Health = field(default_factory=Health)
    has_ended: bool = False
    """Whether the events are those of files, to which no more can come."""
    is_ahead_of_topics: bool = False
    """Whether an import has put the watermark further than the topics have been read."""
    sampled_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Some of each stream's ids, if a command has its input at hand. The service has none."""
    models_are_columns: bool = False
    """Whether the models are columns of one table, whose rows are the cases of them all."""
    given_thresholds: Collection[str] | None = None
    """The keys of `threshold` that the user gave, if a command has filled in others."""
    verdicts: Verdicts = field(default_factory=Verdicts)
    external_url: str | None = None
    """Where people open the page."""
    joined_here: bool = True
    """False when another system made the counts."""
    max_series: int | None = None
    """The setting `limits.max_series`."""
    classes: Mapping[int, Term] = field(default_factory=dict)
    """By code. `engine.classes` says which are shown, of which there are `max_classes` at most."""
    max_classes: int = 0
    timeline: Timeline = field(default_factory=Timeline)
    legend: Legend = field(default_factory=Legend)
    findings: Findings = field(default_factory=Findings, repr=False)
    """The incidents' causes."""
    material: Material = field(default_factory=Material, repr=False)
    """The sample, from which any other period can be explained."""

    @property
    def is_searched(self) -> bool:
        """Whether it has a sample: fields or segments, and the events that have them."""
        return bool(self.material.eras)

    @cached_property
    def labelling(self) -> Labelling | None:
        """How labels met predictions. None where there is no join here to tell of."""
        settings, shadow = self.settings, self.settings.shadow
        if not self.joined_here or settings.labels is None:
            return None
        # A long memory tells flagged items that never get a label from a model that begins to fail.
        is_long = settings.rules.missing_is_negative
        return Labelling(
            timeline=self.timeline,
            rules=settings.rules,
            coverage_window=None if is_long else self.lengths[self.longest_window],
            shadows=[code for code, t in self.legend.models.items() if is_among(t.name, shadow)],
            is_whole_history=self.has_ended,
        )

    def assumed_threshold(self, model: ModelVersion) -> float | None:
        """The threshold at which a binary model version is judged, if nobody chose it."""
        settings = self.settings
        given = settings.threshold if self.given_thresholds is None else self.given_thresholds
        if settings.task != "binary" or "default" in given or is_among(model.name, given):
            return None
        return settings.production.threshold_of(model.name)

    def in_window(self, window: str) -> list[Counts[Any]]:
        return [counts for counts in self.counts if counts.window.length == self.lengths[window]]

    def find_all(self, kind: type[Kind], window: str | None) -> list[Counts[Kind]]:
        """An aggregate's counts. After an edit there can be several, the longest history first.

        `window` is a configured one's name, or None for an aggregate with a window of its own.
        """
        among = self.counts if window is None else self.in_window(window)
        return [counts for counts in among if type(counts.aggregate) is kind]

    def find(
        self, kind: type[Kind], window: str | None, where: Callable[[Kind], bool] | None = None
    ) -> Counts[Kind]:
        """The counts with the longest history that fit `where`. Raises `LookupError` for none."""
        for counts in self.find_all(kind, window):
            if where is None or where(counts.aggregate):
                return counts
        raise LookupError(f"{self.name} does not count {kind.kind} in the window {window}")

    @property
    def longest_window(self) -> str:
        lengths = self.settings.window_lengths
        return max(lengths, key=lambda window: lengths[window] or float("inf"))

    @property
    def has_predictions(self) -> bool:
        return self.timeline.has_predictions

    @property
    def has_provisional(self) -> bool:
        """Whether positives are also counted as they are reported, before their wait is over."""
        settings = self.settings
        is_negative = settings.missing_label == "negative" and settings.task == "binary"
        return self.has_predictions and is_negative

    @property
    def pending_predictions(self) -> float:
        return float(self.find(Pending, None).cells.sums[COUNT].sum())

    def labels(self, window: str) -> tuple[float, float]:
        """The labels dated in the window, and how many of them have no prediction."""
        counts = self.find(Activity, window)
        return counts.aggregate.labels(counts.cells)
