"""A comparison in words and as JSON, for the API, the page and the output of files."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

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
        "summary": summary(comparison),
        "basis": basis(comparison),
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


def summary(comparison: Comparison) -> str:
    """The verdict in a sentence."""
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
    if comparison.paired:
        return f"Paired, on {new} outcomes{when} of ids that both scored."
    return f"Unpaired, on {new} and {old} outcomes{when} from while both served."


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
