"""What the catalogue is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, SupportsFloat, TypeVar

from streameval.core.advice import number_text
from streameval.engine.quality import Quality
from streameval.engine.report import Report
from streameval.engine.view import View, views

Subject = TypeVar("Subject")
Judged = TypeVar("Judged", bound=Quality)
Samples = Iterable[tuple[Any, ...]]
"""Each is the values of a metric's own labels, then a number."""


@dataclass(frozen=True)
class Metric(Generic[Subject]):
    """A metric's name and help, and how its samples are read from a subject."""

    name: str
    help: str
    read: Callable[[Subject], Samples]
    labels: tuple[str, ...] = ()
    needs_events: bool = False
    """The counts that a Flink job sends cannot give it."""
    number: Callable[[Subject], SupportsFloat | None] | None = None
    """Set if it has one sample a subject, which the JSON documents then give under its name."""
    minimal: bool = False
    """`export: minimal` keeps it. Set it if an alert rule reads it."""
    tagged: bool = False
    """Its series also have the evaluation's `tags` as labels."""
    by_candidate: bool = False
    """It has series for each of `thresholds`, but not for the one in production."""
    of_predictions: bool = False
    """Its segment values are those of the predictions, and not those of the outcomes."""
    applies: Callable[[Subject], bool] = lambda _: True
    """False for a subject that it has no meaning for, as one of another task. See `only`."""

    @property
    def kind(self) -> str:
        return "counter" if self.name.endswith("_total") else "gauge"


@dataclass(frozen=True)
class Scope(Generic[Subject]):
    """What a metric is about, and the labels that tell those subjects apart."""

    labels: tuple[str, ...]
    of: Callable[[Report], Iterable[tuple[Report, tuple[str, ...], Subject]]]
    follows_clock: bool = True
    """False if its metrics read only a report's counts, names and settings, so that their lines
    can be kept while those stay the same."""


@dataclass(frozen=True)
class Section(Generic[Subject]):
    """Metrics about the same subjects, as one table of the reference."""

    title: str
    scope: Scope[Subject]
    metrics: Sequence[Metric[Subject]]

    def numbers(self, subject: Subject) -> dict[str, float | None]:
        """By name, those of its metrics that are one number. None where there is no series."""
        found = {m.name: m.number(subject) for m in self.metrics if m.number and m.applies(subject)}
        return {name: None if number is None else float(number) for name, number in found.items()}


EVALUATION = Scope[Report](("evaluation",), lambda report: [(report, (report.name,), report)])
VERSION = Scope[View](
    ("evaluation", "model", "model_version"),
    lambda report: [
        (report, (report.name, *model.name), View(report, model, report.longest_window))
        for model in report.models
    ],
    follows_clock=False,
)
WINDOW = Scope[Any](
    ("evaluation", "model", "model_version", "window"),
    lambda report: [
        (report, (report.name, view.model, view.version, view.window), view)
        for view in views(report)
    ],
    follows_clock=False,
)
"""Its subjects are `View`s. A section that needs only production's counts takes any `Quality`."""


def threshold_text(threshold: float | None) -> str:
    """The value of the label `threshold`. None stands for a logged decision."""
    return "decision" if threshold is None else number_text(threshold)


def threshold_or_word(threshold: float | None) -> float | str:
    """A threshold for JSON: a number, or "decision"."""
    return threshold_text(None) if threshold is None else threshold


def only(applies: Callable[[Subject], bool], *metrics: Metric[Subject]) -> list[Metric[Subject]]:
    """The metrics, with no series and no JSON key for the subjects that fail `applies`."""

    def guarded(read: Callable[[Subject], Samples]) -> Callable[[Subject], Samples]:
        return lambda subject: read(subject) if applies(subject) else ()

    def both(own: Callable[[Subject], bool]) -> Callable[[Subject], bool]:
        return lambda subject: applies(subject) and own(subject)

    return [replace(m, read=guarded(m.read), applies=both(m.applies)) for m in metrics]


def is_binary(quality: Quality) -> bool:
    return quality.is_binary


def has_classes(quality: Quality) -> bool:
    return not quality.is_binary


def single(
    name: str,
    help: str,
    read: Callable[[Subject], SupportsFloat | None],
    *,
    needs_events: bool = False,
    minimal: bool = False,
) -> Metric[Subject]:
    """One number a subject. None leaves the series out."""

    def samples(subject: Subject) -> Samples:
        number = read(subject)
        return [] if number is None else [(float(number),)]

    return Metric(name, help, samples, (), needs_events, read, minimal)


def in_production(metric: Metric[Judged]) -> Metric[Judged]:
    """The metric, labelled with the model's production threshold."""

    def samples(quality: Judged) -> Samples:
        return [(threshold_text(quality.threshold), *sample) for sample in metric.read(quality)]

    return replace(metric, read=samples, labels=("threshold", *metric.labels))
