"""The findings that need a whole file: its extreme scores, its period and its lines."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from streameval.config.values import instant_text
from streameval.core.advice import number_text
from streameval.core.types import DAY, HOUR, SECOND
from streameval.decoding.id_faults import respelled_ids
from streameval.engine.problems import problems_of
from streameval.engine.report import Report
from streameval.replay.scale import stray_scores
from streameval.replay.survey import Survey
from streameval.sources.files.opening import File
from streameval.sources.protocol import Partition

_EXPECTED_LABELS = 10
"""A time that should have had this many labels, and has none, lacks them."""
_SPREADSHEET_DAYS = (36_526 * SECOND, 55_153 * SECOND)
"""The years 2000 to 2050, read as seconds. As days since 1970 they would lie in the future."""


def notes_on(
    report: Report,
    survey: Survey,
    ids: Mapping[str, Sequence[str]],
    file_of: Callable[[Partition], File],
) -> Iterator[str]:
    """`ids` has the first ids of each stream."""
    yield from _strays(report, survey, file_of)
    if report.watermark is not None:
        yield from _dated_1970(report, survey)
    if len(ids) > 1:
        yield from _unmatched(report, survey, ids)
        yield from _labels_start_late(report, survey)


def _strays(report: Report, survey: Survey, file_of: Callable[[Partition], File]) -> Iterator[str]:
    for score in stray_scores(survey):
        rows, partition, line = survey.extremes[score]
        file = file_of(partition)
        others = f", here and in {rows - 1:,} more," if rows > 1 else ""
        yield (
            f"{file.name}, {file.unit} {line}: the score {number_text(score)}{others} is far from "
            "all others, yet it counts; if it means unknown, leave it out with "
            f"{report.settings.spell('score_range')}"
        )


def _dated_1970(report: Report, survey: Survey) -> Iterator[str]:
    for stream, (first, last) in survey.periods.items():
        # Days since 1970 and dates such as 20260301 land here, but not a clock that starts at 0.
        if _SPREADSHEET_DAYS[0] <= first and last < _SPREADSHEET_DAYS[1]:
            yield (
                f"the {stream} are dated 1970, since their numbers are read as seconds; if they "
                "are a spreadsheet's day numbers, format the column as dates and export it again"
            )
        elif first >= HOUR and last < 365 * DAY:
            yield (
                f"the {stream} are dated 1970, since their numbers are read as seconds; if they "
                f"are days since 1970 set {report.settings.spell('time_unit', 'd')}, and write "
                "other dates as 2026-03-01"
            )


def _labels_start_late(report: Report, survey: Survey) -> Iterator[str]:
    """A file cannot say whether there were no labels yet, or whether its export lacks them."""
    if report.settings.missing_label != "negative" or len(survey.periods) < 2:
        return
    predictions, labels = survey.periods["predictions"], survey.periods["labels"]
    gap = labels.first - predictions.first - report.settings.label_wait
    if gap > 0 and gap * report.streams["labels"].events > _EXPECTED_LABELS * (
        labels.last - labels.first
    ):
        yield (
            f"the predictions start at {instant_text(predictions.first)}, and the labels only at "
            f"{instant_text(labels.first)}, so all the earlier ones count as negatives; if their "
            "labels are missing, leave those predictions out"
        )


def _unmatched(report: Report, survey: Survey, ids: Mapping[str, Sequence[str]]) -> Iterator[str]:
    labels, unmatched = report.labels(report.longest_window)
    if not (unmatched and ids["predictions"] and ids["labels"]):
        return
    if respelled := respelled_ids(ids["predictions"], ids["labels"]):
        if all(problem.name != "labels_not_matching" for problem in problems_of(report)):
            paths = (report.settings.id_paths(s) or () for s in ("predictions", "labels"))
            yield respelled.explanation(*paths)
    elif unmatched < labels:
        return
    elif report.watermark is not None and not {*ids["predictions"]}.isdisjoint(ids["labels"]):
        periods = (
            f"the {stream} are from {instant_text(first)} to {instant_text(last)}"
            for stream, (first, last) in survey.periods.items()
        )
        yield f"no label is within `label_wait` of its prediction: {', and '.join(periods)}"
