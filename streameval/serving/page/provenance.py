"""What a saved report says of the files that it was made from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from streameval.core.types import SECOND
from streameval.engine.past.spans import Span
from streameval.engine.report import Report
from streameval.serving.page.overview import Document, describe_evaluations
from streameval.serving.page.targets import Target, targets


@dataclass(frozen=True)
class Provenance:
    """Where one evaluation's numbers come from, and what was noticed while reading."""

    files: Sequence[str]
    fields: Mapping[str, Mapping[str, Sequence[str]]]
    """For each stream, the paths of each field."""
    period: tuple[int, int] | None
    """The times of the first and the last event. None if they have no times."""
    score_axis: tuple[float, float]
    """The part of the score range that plots span."""
    rejections: Sequence[str]
    """For each file and reason: how many rows, the first of them, and its cause."""
    notes: Sequence[str]
    compared_rows: int | None = None
    """How many rows a table with several score columns has. Each is several events."""
    threshold_is_assumed: bool = False
    """Whether nobody said which threshold production uses."""
    chosen: Span | None = None
    """The period that `--from` and `--to` chose."""

    def targets(self, report: Report) -> list[Target]:
        """With a floor but no threshold, the threshold is what the reader is asking for."""
        return [*targets(report)] if self.threshold_is_assumed else []


def describe_saved(reports: Sequence[Report], provenance: Mapping[str, Provenance]) -> Document:
    """The list of evaluations as a saved report has it: each with its files, and `all` first."""
    evaluations, listing = [], describe_evaluations(reports)
    for report, evaluation in zip(reports, listing["evaluations"], strict=True):
        if own := provenance.get(evaluation["name"]):
            period = own.period and [time / SECOND for time in own.period]
            windows = {window["name"]: window for window in evaluation["windows"]}
            notes = [*own.notes, *filter(None, [no_times_note(report)])]
            evaluation = evaluation | {
                "provenance": asdict(own)
                | {"period": period, "notes": notes, "targets": own.targets(report)},
                "windows": [windows[name] for name in all_first([*windows])],
            }
        evaluations.append(evaluation)
    return listing | {"evaluations": evaluations}


def no_times_note(report: Report) -> str | None:
    """Said of files with no times, if windows are configured all the same."""
    if report.watermark is None and report.settings.windows != ("all",):
        return "no times, so every window holds all"
    return None


def all_first(windows: Sequence[str]) -> list[str]:
    """The windows as results from files show them: the whole history comes first."""
    return sorted(windows, key=lambda window: window != "all")
