"""Problems of the join: labels that find no prediction, come too late, or are a biased sample."""

import math

import numpy as np

from streameval.config.values import format_duration
from streameval.core.confusion import ratio
from streameval.core.timeline.meetings import Labelling, Meetings
from streameval.core.types import DAY, HOUR, MINUTE, Floats
from streameval.decoding.id_faults import look_different, respelled_ids
from streameval.engine.problems.problem import Problem, about, percent
from streameval.engine.report import Report

_ENOUGH_LABELS = 30
_HARDLY_ANY = 0.05
_HEALTHY_MATCH_RATE = 0.2
"""If more of the latest labels than this match, whatever was wrong has been mended."""
_MANY_LATE, _LABELS_FOR_LATENESS = 0.25, 200
_FEWEST_LATE = 5
_MANY_LATE_CORRECTIONS = 0.005
"""As a share of a day's labels. Fewer move no rate by a point."""
_FEWEST_LATE_CORRECTIONS = 10
_BIAS = 2
_EXPECTED_FOR_BIAS = 30
_ALMOST_NEVER = 0.1
"""As a share of the others' coverage."""
_MISSES_FOR_HIDDEN = 10

_Dated = tuple[str, int]
"""What was found, and since when it has been so."""


def labels_too_late(report: Report, meetings: Meetings) -> Problem | None:
    return _first_labels_too_late(report, meetings) or _corrections_too_late(report, meetings)


def _corrections_too_late(report: Report, meetings: Meetings) -> Problem | None:
    """They withhold nothing: the labels that count are those that were right at the time."""
    if not meetings.late_corrections.any():
        return None
    if not report.has_ended:
        meetings = meetings[int(meetings.ends.searchsorted(report.timeline.now - DAY)) :]
    late = meetings.late_corrections.sum()
    if late < max(_FEWEST_LATE_CORRECTIONS, _MANY_LATE_CORRECTIONS * meetings.matched.sum()):
        return None
    wait, spell = format_duration(report.settings.label_wait), report.settings.spell
    return Problem(
        "labels_too_late",
        f"{late:,.0f} {_recent(report)}corrections came more than {spell('label_wait')} ({wait}) "
        "after their prediction, so the earlier label still counts. Raise it to the time that "
        "corrections take.",
    )


def _first_labels_too_late(report: Report, meetings: Meetings) -> Problem | None:
    if not meetings.late.any():
        return None
    if not report.has_ended:
        labels = meetings.matched + meetings.late
        last_hour = np.searchsorted(meetings.ends, meetings.ends[labels > 0][-1] - HOUR)
        meetings = meetings[min(_latest(labels, _LABELS_FOR_LATENESS), int(last_hour)) :]
    late, matched = meetings.late.sum(), meetings.matched.sum()
    if late - 2 * math.sqrt(late) <= _MANY_LATE * (late + matched) and (matched or not late):
        return None
    if late < _FEWEST_LATE and not report.has_ended:
        return None
    wait = report.settings.label_wait
    needed = about(wait * meetings.waits_to_hold(0.99), at_least=True)
    return Problem(
        "labels_too_late",
        f"{late:,.0f} of {late + matched:,.0f} {_recent(report)}labels came late, more than "
        f"`label_wait` ({format_duration(wait)}) after their prediction, and do not count. "
        f"`label_wait: {needed}` would hold them.",
        ("precision",),
        since=int(meetings.starts[meetings.late > 0][0]),
    )


def labels_not_matching(
    report: Report, meetings: Meetings, labelling: Labelling, *, predictions_go_on: bool
) -> Problem | None:
    """Hardly any label has ever matched, or far fewer do than used to.

    A steady share of unmatched labels is normal where predictions are sampled or filtered.
    """
    if not (meetings.predictions.any() and meetings.unmatched.any()):
        return None
    is_certain = _ids_look_different(report)
    made, wait = np.flatnonzero(meetings.predictions), report.settings.label_wait
    if report.has_ended and not (meetings.matched.any() or meetings.late.any()):
        finding: _Dated | None = (
            _none_or_few(0, meetings.unmatched.sum(), report),
            int(meetings.starts[0]),
        )
    else:
        # A label from before the first prediction, or ahead of the last, may be for an unread one.
        settled = math.inf if report.watermark is None else report.watermark - wait
        until = math.inf if is_certain else max(meetings.starts[made[-1]], settled)
        began = report.health.rhythms.get("predictions")
        first_heard = began.first_heard_at if began else None
        has_waited = min(meetings.ends[made[0]], first_heard or math.inf) <= settled
        judged = meetings[made[0] : int(np.searchsorted(meetings.starts, until, side="right"))]
        finding = None
        if is_certain or has_waited or report.has_ended:
            finding = _never_matched(report, judged, labelling)
        if finding is None and (is_certain or (predictions_go_on and not report.has_ended)):
            finding = _fallen(report, judged, is_certain)
        elif finding is None and report.has_ended:
            finding = _fallen(report, judged[: made[-1] - made[0] + 1], is_certain)
    if finding is None:
        return None
    is_negative = report.settings.missing_label == "negative"
    effect = " Whatever is flagged then counts as a false positive." * is_negative
    message, since = f"{finding[0]}{effect} {_id_cure(report)}", finding[1]
    return Problem("labels_not_matching", message, ("precision",), since)


def label_coverage_biased(report: Report, labelling: Labelling) -> Problem | None:
    """Flagged and passed predictions get labels at different rates, and no weight makes up."""
    if report.settings.weighted or report.settings.task != "binary":
        return None
    made = labelling.coverage()
    since = int(labelling.meetings.starts[0]) if len(labelling.meetings) else None
    if report.settings.missing_label == "negative":
        return _no_flagged_positive(made, since)
    settled = labelling.coverage(settled=True)
    # One kind's labels may only be slower, which the predictions whose wait is over can tell.
    if not _is_biased(made) or (_can_show_bias(settled) and not _is_biased(settled)):
        return None
    passed, flagged = ratio(made[:, 1], made.sum(axis=1)).tolist()
    finding = (
        f"{percent(flagged)} of flagged predictions have a label, against {percent(passed)} of "
        f"the others, so recall reads too {'high' if flagged > passed else 'low'}."
    )
    if flagged < _ALMOST_NEVER * passed:
        return Problem(
            "label_coverage_biased", f"{finding} {_HOLDOUT}", ("precision", "recall"), since
        )
    cure = "Label a random sample of each, and set `weight` on the labels to correct for it."
    return Problem("label_coverage_biased", f"{finding} {cure}")


_HOLDOUT = (
    "If flagging hides the outcome, as blocking a payment does, let a random share through and "
    "set `outcome_weight`."
)


def _latest(counts: Floats, enough: float) -> int:
    """The start of the shortest run of last steps that holds enough, or 0."""
    return max(int(np.count_nonzero(np.cumsum(counts[::-1]) >= enough)) - 1, 0)


def _recent(report: Report) -> str:
    return "" if report.has_ended else "recent "


def _none_or_few(found: float, labels: float, report: Report) -> str:
    share = f"Only {found:,.0f}" if found else "None"
    noun = f"{_recent(report)}{'label' if labels == 1 else 'labels'}"
    return f"{share} of {labels:,.0f} {noun} found a prediction with their id."


def _never_matched(report: Report, meetings: Meetings, labelling: Labelling) -> _Dated | None:
    found = meetings.matched + meetings.late
    labels = found + meetings.unmatched
    latest = _latest(labels, _ENOUGH_LABELS)
    has_recovered = found[latest:].sum() > _HEALTHY_MATCH_RATE * labels[latest:].sum()
    if labels.sum() < _ENOUGH_LABELS or has_recovered:
        return None
    if found.sum() > _HARDLY_ANY * min(labels.sum(), meetings.predictions.sum()):
        return None
    coverage = labelling.coverage()
    if coverage[1, 1] > max(_HARDLY_ANY * coverage[1].sum(), 5):
        return None
    return _none_or_few(found.sum(), labels.sum(), report), int(meetings.starts[0])


def _fallen(report: Report, meetings: Meetings, is_certain: bool) -> _Dated | None:
    """The share that matches is under half of what it was, by three standard errors."""
    found = meetings.matched + meetings.late
    labels = found + meetings.unmatched
    if not found.any():
        return None
    found_from, labels_from = (np.cumsum(each[::-1])[::-1] for each in (found, labels))
    labels_before = labels.sum() - labels_from
    usual = np.where(
        labels_before >= _ENOUGH_LABELS, ratio(found.sum() - found_from, labels_before), 0
    )
    expected = usual * labels_from
    shortfall = expected / 2 - found_from - np.sqrt(expected) * (0.5 if is_certain else 1.5)
    start = int(shortfall.argmax())
    latest = _latest(labels * usual[start], _ENOUGH_LABELS)
    has_recovered = found_from[latest] > usual[start] * labels_from[latest] / 2
    if shortfall[start] <= 0 or expected[start] < _ENOUGH_LABELS or has_recovered:
        return None
    if not is_certain:
        # While no prediction was logged, labels went unmatched for about as long, some time later.
        since, rhythm = meetings.ends[start], report.health.rhythms.get("predictions")
        pause = rhythm.longest_pause(since - report.settings.label_wait) if rhythm else 0
        if meetings.starts[labels > 0][-1] - since < max(2 * pause, 2 * MINUTE):
            return None
    finding = _none_or_few(found_from[start], labels_from[start], report).removesuffix(".")
    return f"{finding}, where {percent(usual[start])} did before.", int(meetings.starts[start])


def _ids_look_different(report: Report) -> bool:
    shapes = [report.health.id_shapes.get(stream) for stream in ("predictions", "labels")]
    return bool(shapes[0] and shapes[1] and look_different(shapes[0], shapes[1]))


def _id_cure(report: Report) -> str:
    ids, shapes = report.sampled_ids, report.health.id_shapes
    if ids.get("predictions") and ids.get("labels"):
        if respelled := respelled_ids(ids["predictions"], ids["labels"]):
            paths = (report.settings.id_paths(s) or () for s in ("predictions", "labels"))
            return f"The {respelled.explanation(*paths)}."
        if not {*ids["predictions"]}.isdisjoint(ids["labels"]):
            return "Some ids are alike, so check that both `time` paths go by the same clock."
        labels, predictions = (", ".join(map(repr, ids[s][:2])) for s in ("labels", "predictions"))
        return f"The labels have ids such as {labels}, and the predictions {predictions}."
    if _ids_look_different(report):
        return (
            f"The labels' ids have the form {shapes['labels'][-1]!r}, and the predictions' "
            f"{shapes['predictions'][-1]!r}, where a is any letter and 9 any digit. Ids compare as "
            "exact text, so write them alike."
        )
    settings = report.settings
    forgotten = about(settings.rules.retention(settings.max_lateness))
    return (
        "Compare the ids of both streams with `streameval check --sample 20`. Otherwise some "
        f"predictions are not logged, or labels come over {forgotten} later, when theirs is "
        "forgotten: then raise `label_wait`."
    )


def _can_show_bias(table: Floats) -> bool:
    """Whether the rarer kind would have enough labels at the higher coverage."""
    sizes = table.sum(axis=1)
    return bool(sizes.all() and sizes.min() * (table[:, 1] / sizes).max() >= _EXPECTED_FOR_BIAS)


def _is_biased(table: Floats) -> bool:
    """Whether one coverage is over twice the other, by two standard errors of their ratio."""
    if not _can_show_bias(table):
        return False
    labelled, sizes = np.maximum(table[:, 1], 1), table.sum(axis=1)
    low, high = np.sort(labelled / sizes)
    return bool(math.log(high / low / _BIAS) > 2 * math.sqrt((1 / labelled - 1 / sizes).sum()))


def _no_flagged_positive(table: Floats, since: int | None) -> Problem | None:
    missed, caught, flagged = table[0, 1], table[1, 1], table[1].sum()
    if missed < _MISSES_FOR_HIDDEN or flagged < _ENOUGH_LABELS:
        return None
    if caught > min(0.02 * missed, 0.01 * flagged):
        return None
    share = f"only {caught:,.0f}" if caught else "none"
    return Problem(
        "label_coverage_biased",
        f"{missed + caught:,.0f} positives were reported, but {share} among the {flagged:,.0f} "
        f"flagged predictions, so precision and recall read near 0. {_HOLDOUT} If it does not, "
        "the score may be that of the other class.",
        ("precision", "recall"),
        since,
    )
