"""Which model versions still serve, and which of them is the incumbent."""

from streameval.core.types import SECOND
from streameval.engine.report import ModelVersion, Report
from streameval.engine.view import View

_SHORTEST_TELLING_SILENCE = 60 * SECOND
# At a steady pace, so long a gap comes by chance once in 500 million.
_TELLING_MISSED_PREDICTIONS = 20


def is_serving(report: Report, subject: ModelVersion) -> bool:
    """Whether a version still predicts, judged by what the others have predicted since its last.

    It has stopped once they have gone on for the shortest window. Another version of its own model
    tells sooner: after a minute in which, at its own pace, it would have predicted many times.
    """
    lengths = report.settings.window_lengths
    window = min(lengths, key=lambda name: lengths[name] or float("inf"))
    length = lengths[window]
    if length and max(model.last_seen for model in report.models) - subject.last_seen >= length:
        return False
    newest = max(model.last_seen for model in _versions(report, subject))
    silence = newest - subject.last_seen
    if silence < _SHORTEST_TELLING_SILENCE or not report.has_predictions:
        return True
    start = subject.first_seen
    if length and report.watermark is not None and start < report.watermark - length:
        start = report.watermark - length
        if subject.last_seen - start < silence:
            # The window holds more of its silence than of its service, and so hides its pace.
            return False
    missed = View(report, subject, window).predictions * silence / (newest - start)
    return missed < _TELLING_MISSED_PREDICTIONS


def incumbents_first(report: Report) -> list[ModelVersion]:
    """The versions that serve, then the others; each by the age of the model, then by its own."""

    def rank(subject: ModelVersion) -> tuple[bool, int, int, int]:
        model_since = min(model.first_seen for model in _versions(report, subject))
        return not is_serving(report, subject), model_since, subject.first_seen, subject.codes[0]

    return sorted(report.models, key=rank)


def _versions(report: Report, subject: ModelVersion) -> list[ModelVersion]:
    return [model for model in report.models if model.name[0] == subject.name[0]]
