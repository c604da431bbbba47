"""Causes as JSON and in words, for the API, the page, the metrics and the file commands."""

from typing import Any

from streameval.core.advice import number_text
from streameval.core.causes.inquiry import Inquiry, part_of, watch_of
from streameval.core.causes.slices import Cause, Explanation, Finding, Slice
from streameval.core.causes.vocabulary import NULL
from streameval.core.checks.check import Incident, Rate, Subject, Watch
from streameval.engine.report import Report

Document = dict[str, Any]
_WORDS: dict[tuple[Rate, bool], tuple[str, str, str]] = {
    ("recall", False): ("recall", "misses", "positives"),
    ("precision", False): ("precision", "false alarms", "flagged cases"),
    ("f1", False): ("F1", "errors", "cases"),
    ("false_positive_rate", True): ("the false positive rate", "false alarms", "negatives"),
    ("amount_recall", False): ("recall by amount", "losses", "amount at stake"),
    ("flag_rate", False): ("the flag rate", "passes", "predictions"),
    ("flag_rate", True): ("the flag rate", "flags", "predictions"),
}
"""By the rate and whether a rise is the trouble: its name, its misses, and all its cases."""


def describe_causes(report: Report, incident: Incident) -> Document:
    """An incident's `finding`, `causes` and `explanation`. Nulls mean that nothing was searched."""
    if (found := report.findings.explanation_of(incident)) is None:
        return {"finding": None, "causes": [], "explanation": None}
    if found.finding in ("no_fall", "even") and incident.usual is not None:
        # The judge has seen a fall that the sample is too small to confirm.
        found = Explanation("unclear")
    return _described(found, watch_of(incident.rate, is_rise=incident.is_rise), incident.subject)


def cause_label(report: Report, incident: Incident) -> tuple[str, str] | None:
    """An incident's first cause in a few words that hold no figure, and its kind."""
    found = report.findings.explanation_of(incident)
    if found is not None and found.causes:
        return slice_in_words(found.causes[0].where), found.causes[0].kind
    return ("everywhere", "everywhere") if found and found.finding == "everywhere" else None


def explain_period(report: Report, subject: Subject, rate: Rate, start: int, end: int) -> Document:
    """Searches the sample, which takes a moment. A flag rate may have moved either way."""
    inquiry, now, found = Inquiry(report.material), report.timeline.now, []
    for is_rise in (way for each, way in _WORDS if each == rate):
        watch = watch_of(rate, is_rise=is_rise)
        falls = report.findings.falls(report.verdicts.incidents, watch, subject)
        found.append((inquiry.explain(watch, subject, (start, end), now, falls), watch))
    explanation, watch = max(
        found, key=lambda each: (each[0].finding != "no_fall", bool(each[0].causes))
    )
    return {"rate": rate, **_described(explanation, watch, subject)}


def slice_in_words(where: Slice) -> str:
    """
    >>> from streameval.core.causes.slices import Condition
    >>> slice_in_words((Condition("os", "android"), Condition("age", low=18, high=25)))
    'os = android and 18 <= age < 25'
    """
    words = []
    for each in where:
        low, high = (number_text(edge or 0) for edge in (each.low, each.high))
        if each.value is not None:
            words.append(
                f"{each.field} {'is missing' if each.value == NULL else f'= {each.value}'}"
            )
        elif each.high is None:
            words.append(f"{each.field} >= {low}")
        else:
            words.append(f"{low} <= " * (each.low is not None) + f"{each.field} < {high}")
    return " and ".join(words)


def _described(found: Explanation, watch: Watch, subject: Subject) -> Document:
    causes = [
        {
            "where": {condition.field: condition.text for condition in cause.where},
            "rate": watch.rate,
            "kind": cause.kind,
            "observed": watch.shown(cause.observed),
            "usual": watch.shown(cause.usual),
            "share_of_fall": cause.share_of_fall,
            "share_of_cases": cause.share_of_cases,
            "usual_share_of_cases": cause.usual_share_of_cases,
            "message": _sentence(cause, watch),
        }
        for cause in found.causes
    ]
    words = " ".join(str(cause["message"]) for cause in causes)
    words = words or _without_cause(found.finding, watch, subject)
    return {"finding": found.finding, "causes": causes, "explanation": words}


def _sentence(cause: Cause, watch: Watch) -> str:
    rate, misses, cases = _WORDS[watch.rate, watch.is_ceiling]
    observed, usual = (_rate_text(watch.shown(each)) for each in (cause.observed, cause.usual))
    share = f"{_share_text(cause.share_of_cases)} of the {cases}"
    held = f"{_share_text(cause.share_of_fall)} of the {'extra ' * (cause.kind != 'weak')}{misses}"
    where = f"{held} are in {slice_in_words(cause.where)}"
    if cause.kind == "worse":
        moved = "rose" if watch.is_ceiling else "fell"
        return f"{where}, where {rate} {moved} from {usual} to {observed}. It has {share}."
    if cause.kind == "grew":
        grew = f"grew from {_share_text(cause.usual_share_of_cases or 0)} to {share}"
        return f"{where}, which {grew}. There {rate} is {observed}, and was {usual} before."
    if cause.kind == "new":
        return f"{where}, which is new. There {rate} is {observed}, against a usual {usual}."
    return f"{where}, where {rate} is {observed}, against {usual} elsewhere. It has {share}."


def _without_cause(finding: Finding, watch: Watch, subject: Subject) -> str:
    rate, _, cases = _WORDS[watch.rate, watch.is_ceiling]
    fall = "rise" if watch.is_ceiling else "fall"
    within = f" in {slice_in_words(part)}" if (part := part_of(subject)) else ""
    sentences: dict[Finding, str] = {
        "everywhere": f"The {fall} is everywhere{within}: no one slice accounts for it.",
        "unclear": f"No slice stands out, but the sample has few {cases} of this period.",
        "no_fall": f"There is no clear {fall} of {rate}, in the whole or in any slice.",
        "even": f"In no slice is {rate} clearly worse than in the rest.",
    }
    return sentences.get(finding, f"The sample has too few {cases} of this period to search.")


def _rate_text(rate: float) -> str:
    return f"{rate:.2g}" if 0.0001 <= rate < 0.01 else f"{rate:.2f}"


def _share_text(share: float) -> str:
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"
