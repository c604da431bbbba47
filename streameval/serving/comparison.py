"""A comparison in words and as JSON, for the API, the page and the output of files."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streameval.core.advice import number_text
from streameval.core.comparison.differences import Difference, Verdict
from streameval.core.comparison.pairing import label_of
from streameval.core.tally import WEIGHT
from streameval.engine.comparison import Comparison

Document = dict[str, Any]


def describe_comparison(comparison: Comparison) -> Document:
    candidate, baseline, evidence = comparison.candidate, comparison.baseline, comparison.evidence
    return {
        "evaluation": candidate.report.name,
        "window": candidate.window,
        "model": candidate.model,
        "model_version": candidate.version,
        "baseline_model": baseline.model,
        "baseline_version": baseline.version,
        "paired": comparison.paired,
        "verdict": str(comparison.verdict),
        "reason": reason(comparison),
        "headline": headline(comparison),
        "summary": summary(comparison),
        "basis": basis(comparison),
        "assumption": comparison.assumption,
        "margin": comparison.margin,
        "metrics": [*comparison.differences],
        "macro": not evidence.candidate.binary,
        **{metric: _numbers(found) for metric, found in comparison.differences.items()},
        "outcomes": {
            "baseline": int(evidence.baseline.count),
            "candidate": int(evidence.candidate.count),
        },
        "more_outcomes": _more_outcomes(comparison),
        "only": _disagreements(comparison),
        "worse_segments": _worse_segments(comparison),
        "same_volume": comparison.same_volume and comparison.same_volume._asdict(),
    }


def describe_briefly(comparison: Comparison) -> Document:
    """A candidate's row in the table of them all."""
    candidate = comparison.candidate
    return {
        "candidate": label_of(candidate.subject.name),
        "model": candidate.model,
        "model_version": candidate.version,
        "verdict": str(comparison.verdict),
        "headline": headline(comparison),
        **{metric: _numbers(found) for metric, found in comparison.differences.items()},
        "same_volume": comparison.same_volume and comparison.same_volume._asdict(),
    }


def headline(comparison: Comparison) -> str:
    """The verdict in a few words. A bare "Worse" is of a model that has nothing to offer."""
    if comparison.verdict == Verdict.WORSE:
        same = comparison.same_volume
        if _gains(comparison):
            return "A trade-off"
        if same and same.is_matched and same.recall > same.baseline_recall - comparison.margin:
            return "Worse at this threshold"
    return str(comparison.verdict).replace("_", " ").capitalize()


def summary(comparison: Comparison) -> str:
    """The verdict in a sentence, and then what a reader needs to take it rightly."""
    sentences = _verdict(comparison), _trade_off(comparison)
    return " ".join(filter(None, [*sentences, _assumed(comparison), _at_equal_volume(comparison)]))


def _verdict(comparison: Comparison) -> str:
    new, old = (label_of(view.subject.name) for view in (comparison.candidate, comparison.baseline))
    if comparison.verdict == Verdict.UNDECIDED:
        return f"{new} against {old} is undecided: {reason(comparison)}."
    findings = []
    for metric, found in comparison.differences.items():
        lower, upper = map(float, found.bounds)
        if upper < -comparison.margin:
            findings.append(f"{metric} is at least {_points(-upper, math.floor)} lower")
        elif comparison.verdict != Verdict.WORSE and lower > 0:
            findings.append(f"{metric} is at least {_points(lower, math.floor)} higher")
        elif comparison.verdict != Verdict.WORSE:
            findings.append(f"{metric} is at most {_points(-lower, math.ceil)} lower")
    verdict = str(comparison.verdict).replace("_", " ")
    return f"{new} is {verdict} than {old}: its {', and its '.join(findings)}."


def _gains(comparison: Comparison) -> dict[str, float]:
    """The metrics that are shown to be higher, each with the least that it gains."""
    lower = {metric: float(found.bounds[0]) for metric, found in comparison.differences.items()}
    return {metric: least for metric, least in lower.items() if least > 0}


def _trade_off(comparison: Comparison) -> str | None:
    if comparison.verdict != Verdict.WORSE or not (gains := _gains(comparison)):
        return None
    higher = [f"{m} is at least {_points(least, math.floor)} higher" for m, least in gains.items()]
    return f"That is a trade-off, since its {', and its '.join(higher)}."


def _assumed(comparison: Comparison) -> str | None:
    """Names the thresholds that nobody chose."""
    report = comparison.candidate.report
    assumed = {
        label_of(view.subject.name): number_text(threshold)
        for view in (comparison.candidate, comparison.baseline)
        if (threshold := report.assumed_threshold(view.subject)) is not None
    }
    if not assumed or comparison.obstacle:
        return None
    if len(assumed) == 2 and len(shared := set(assumed.values())) == 1:
        return f"Both are judged at an assumed threshold of {shared.pop()}."
    each = (f"{name} is judged at an assumed threshold of {at}" for name, at in assumed.items())
    return f"{', and '.join(each)}."


def _at_equal_volume(comparison: Comparison) -> str | None:
    if (same := comparison.same_volume) is None:
        return None
    new, old = (label_of(view.subject.name) for view in (comparison.candidate, comparison.baseline))
    threshold, wanted = number_text(same.threshold), _percent(same.flagged_ratio)
    if not same.is_matched:
        return f"No threshold makes {new} flag {wanted} of cases, as {old} does."
    return (
        f"At a threshold of {threshold}, {new} flags as much as {old} ({wanted} of cases), and "
        f"its recall is {_percent(same.recall)} against {_percent(same.baseline_recall)}."
    )


def _percent(share: float) -> str:
    """
    >>> _percent(0.4781), _percent(0.00021)
    ('47.8%', '0.021%')
    """
    return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.1%}"


def reason(comparison: Comparison) -> str | None:
    """Why it is undecided."""
    if comparison.verdict != Verdict.UNDECIDED or comparison.obstacle:
        return comparison.obstacle
    for metric, found in comparison.differences.items():
        if np.isnan(found.difference):
            lacking = "flagged nothing" if metric == "precision" else "had no positive"
            return f"{metric} is undefined, as one of them has {lacking}"
    if (more := _more_outcomes(comparison)) is None:
        return "a difference is so near the margin that more outcomes may not decide it"
    longer = "" if _fills_further(comparison) else ", which takes a longer window"
    return f"if the differences stay as they are, it needs about {more:,} more outcomes{longer}"


def basis(comparison: Comparison) -> str:
    """What was compared, in a sentence."""
    old, new = (
        f"{t.count:,.0f}" for t in (comparison.evidence.baseline, comparison.evidence.candidate)
    )
    report, window = comparison.candidate.report, comparison.candidate.window
    when = f" in the last {window}" if report.lengths[window] else ""
    found = f"Unpaired, on {new} and {old} outcomes{when} from while both served."
    if comparison.paired:
        found = f"Paired, on {new} outcomes{when} of ids that both scored."
    if comparison.shared.leaves_periods_out:
        found += " Periods that are excluded, or whose data was at fault, are left out."
    return " ".join(filter(None, (found, comparison.assumption)))


def _fills_further(comparison: Comparison) -> bool:
    """Whether the window can hold the outcomes that are needed, at the rate so far."""
    report, views = comparison.candidate.report, (comparison.candidate, comparison.baseline)
    length = report.lengths[report.longest_window]
    if length is None or report.watermark is None:
        return True
    began = max(view.subject.first_seen for view in views) + report.settings.rules.shortest_delay
    growth = 1 + (comparison.more_outcomes or 0) / float(comparison.evidence.candidate.count)
    return (report.watermark - began) * growth <= length


def _points(share: float, rounded: Callable[[float], int]) -> str:
    """To two digits, rounded the way that keeps "at least" or "at most" true.

    >>> _points(0.01, math.ceil), _points(0.02379, math.floor), _points(0.000441, math.ceil)
    ('1 point', '2.3 points', '0.045 points')
    """
    scale = 10 ** (1 - math.floor(math.log10(100 * share))) if share else 1
    text = f"{rounded(round(100 * share * scale, 6)) / scale:g}"
    return "1 point" if text == "1" else f"{text} points"


def _more_outcomes(comparison: Comparison) -> int | None:
    more = comparison.more_outcomes
    return None if more is None else math.ceil(float(f"{more:.2g}"))


def _numbers(found: Difference) -> Document:
    lower, upper = found.bounds
    numbers = {"difference": found.difference, "lower": lower, "upper": upper}
    numbers |= {"baseline": found.baseline, "candidate": found.candidate}
    return {name: float(number) for name, number in numbers.items()}


def _disagreements(comparison: Comparison) -> Document | None:
    """The weight of what only one of them flagged or, for multiclass, got right."""
    if not comparison.paired:
        return None
    old, new = comparison.evidence.baseline, comparison.evidence.candidate
    kinds: dict[str, tuple[Any, Any]] = {"right": (old.actual, True)}
    if old.binary:
        kinds = {"caught": (1, old.actual == 1), "false_alarms": (1, old.actual == 0)}
    differ = old.predicted != new.predicted
    return {
        kind: {
            role: float(table.sums[WEIGHT, rows & differ & (table.predicted == chosen)].sum())
            for role, table in (("baseline", old), ("candidate", new))
        }
        for kind, (chosen, rows) in kinds.items()
    }


def _worse_segments(comparison: Comparison) -> list[Document] | None:
    if (worse := comparison.worse_segments()) is None:
        return None
    return [
        {"segment": w.segment, "value": w.value, "metric": w.metric, **_numbers(w.difference)}
        for w in worse
    ]
