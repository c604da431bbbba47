"""What could make a result from files mislead, each with its cause and its cure."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from streameval.config.values import instant_text
from streameval.core.advice import number_text
from streameval.core.comparison.pairing import is_among, label_of
from streameval.core.confusion import FN, FP, TN, TP
from streameval.core.types import DAY, HOUR, SECOND
from streameval.decoding.id_faults import lost_digits, respelled_ids
from streameval.engine.problems import problems_of
from streameval.engine.report import Report
from streameval.engine.view import views
from streameval.replay.scale import stray_scores
from streameval.replay.survey import Survey
from streameval.sources.files.columns import plain_name
from streameval.sources.files.messages import listed
from streameval.sources.files.opening import File
from streameval.sources.protocol import Partition

_FEW_FLAGGED = 0.05
"""As a share of the positives."""
_ENOUGH_OUTCOMES = 5
_SPREADSHEET_DAYS = (36_526 * SECOND, 55_153 * SECOND)
"""The years 2000 to 2050, read as seconds. As days since 1970 they would lie in the future."""


def notes_on(
    report: Report,
    survey: Survey,
    ids: Mapping[str, Sequence[str]],
    file_of: Callable[[Partition], File],
) -> Iterator[str]:
    """`ids` has the first ids of each stream."""
    yield from _strays(survey, file_of)
    if report.settings.task == "binary":
        yield from _idle_thresholds(report)
    for stream, texts in ids.items():
        if example := lost_digits(texts):
            yield (
                f"the {stream}' ids have lost digits, as {example} has, so different cases count "
                "as one; export them as text, not through a spreadsheet or as floats"
            )
    if report.watermark is not None:
        yield from _dated_1970(survey)
    if len(ids) > 1:
        yield from _unmatched(report, survey, ids)
    yield from _names(report)
    yield from _absent_models(report)


def _strays(survey: Survey, file_of: Callable[[Partition], File]) -> Iterator[str]:
    for score in stray_scores(survey):
        rows, partition, line = survey.extremes[score]
        file = file_of(partition)
        others = f", here and in {rows - 1:,} more," if rows > 1 else ""
        yield (
            f"{file.name}, {file.unit} {line}: the score {number_text(score)}{others} is far from "
            "all others, yet it counts; if it means unknown, leave it out with --score-range "
            "or `score_range`"
        )


def _idle_thresholds(report: Report) -> Iterator[str]:
    for view in (view for view in views(report) if view.window == report.longest_window):
        matrix = view.production
        flagged, outcomes = float(matrix.count(TP, FP)), float(matrix.count(TP, FP, FN, TN))
        if view.threshold is None or outcomes < _ENOUGH_OUTCOMES or not matrix.count(TP, FN):
            continue
        if flagged == outcomes and matrix.count(FP):
            share = "everything"
        elif flagged <= _FEW_FLAGGED * matrix.count(TP, FN):
            share = f"only {flagged:,.0f} of {outcomes:,.0f}" if flagged else "nothing"
        else:
            continue
        model = f" of {'@'.join(filter(None, view.subject.name))}" * (len(report.models) > 1)
        best = view.scores.advice.get("f1")
        advice = f"; F1 is best at {number_text(best.threshold)}" if best else ""
        yield f"the threshold {number_text(view.threshold)}{model} flags {share}{advice}"


def _dated_1970(survey: Survey) -> Iterator[str]:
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
                "are days since 1970 set `time_unit: d`, and write other dates as 2026-03-01"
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


def _absent_models(report: Report) -> Iterator[str]:
    """A misspelt name would leave its model acting, or at the default threshold."""
    settings, names = report.settings, [model.name for model in report.models]
    roles = {"is a shadow": [*settings.shadow], "has its own threshold": [*settings.threshold]}
    for role, spellings in roles.items():
        for spelling in spellings:
            if names and spelling != "default" and not any(is_among(n, [spelling]) for n in names):
                known = listed([*map(label_of, names)])
                yield f"{spelling!r} {role}, but has no predictions; the models are {known}"


def _names(report: Report) -> Iterator[str]:
    groups = {"models": [model.name[0] for model in report.models]}
    groups |= {f"values of {name!r}": [*s.values] for name, s in report.segments.items()}
    for what, shown in groups.items():
        spellings = defaultdict[str, set[str]](set)
        for name in shown:
            spellings[plain_name(name).rstrip(".")].add(name)
        if alike := [
            name for names in spellings.values() if len(names) > 1 for name in sorted(names)
        ]:
            yield f"these {what} look alike, but are counted apart: {listed(alike)}"
