"""What the file commands say of a result's slices, where the evaluation has fields."""

from streameval.core.checks.check import Subject
from streameval.core.dictionary import Name
from streameval.core.types import LONG_AGO
from streameval.engine.past.spans import Span
from streameval.engine.report import Report
from streameval.serving.causes import Document, explain_period
from streameval.serving.page.explain import RATES_OF_FILES


def causes_of(report: Report, version: Name, span: Span | None) -> Document:
    """Where a period fell, or with none where the whole is weak. Empty with no fields."""
    if report.settings.predictions.fields is None or not report.is_searched:
        return {}
    start, end = span or (LONG_AGO, report.timeline.now)
    found = [explain_period(report, Subject(*version), r, start, end) for r in RATES_OF_FILES]
    return {
        "causes": [cause for each in found for cause in each["causes"]],
        "explanations": {each["rate"]: each["explanation"] for each in found},
    }
