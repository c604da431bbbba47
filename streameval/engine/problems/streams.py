"""Problems of one stream: it has stopped, is being rejected, or has lost records."""

from streameval.core.checks.check import Rate
from streameval.core.health import LOSS_LASTS, Intake, Rhythm
from streameval.core.types import DAY, HOUR, MINUTE
from streameval.decoding.classes import UNLISTED_CLASS
from streameval.engine.problems.problem import Problem, about, percent
from streameval.engine.report import Report
from streameval.sources.files.messages import listed

_SHORTEST_STOP = 5 * MINUTE
_PAUSES_IN_A_STOP = 3
_PAUSES_IN_A_RHYTHM = 10
_EVENTS_IN_A_FLOW = 30
_NIGHT_IS_SLOWER = 2
"""Allowed for until a stream has been heard for a whole day."""
_PREDICTIONS_FOR_A_LABEL = 100
_MANY_REJECTED = 0.05
_FEWEST_REJECTED, _FEWEST_IF_ALL = 10, 3

_CURES = {
    "undecodable": "Check the stream's {format}",
    "missing_field": "Check that the right field is named",
    "bad_score": "Check that the field holds the score",
    "bad_label": "Check that the field holds the label",
    "bad_time": "Check {time} and {time_unit}",
    "bad_weight": "A weight must be a number that is not negative",
    "bad_decision": "Check that the field holds the decision",
    "future": "They are dated ahead of this machine's clock: check their zone and {time_unit}",
    "late": "They came too long after their own time: raise {max_lateness}",
    "too_large": "Send smaller records, or raise their limit under {limits}",
    "too_many_events": "Very many events share an id: check the {id} path",
}
"""For a cause that has no cure of its own. The settings are in braces."""
_SETTINGS = ("format", "time", "time_unit", "max_lateness", "limits", "id")


def predictions_stopped(report: Report) -> Problem | None:
    rhythm, now = report.health.rhythms.get("predictions"), _now(report)
    if rhythm is None or now is None or report.has_ended:
        return None
    silence = now - rhythm.heard_at
    if silence <= _patience(report, "predictions", when_unknown=HOUR):
        return None
    return Problem(
        "predictions_stopped",
        f"No prediction has been accepted for {about(silence)}{_usual(rhythm)}. Check their "
        "producer, then the topic's name, `where` and the rejections.",
    )


def labels_stopped(report: Report) -> Problem | None:
    """Not when they have only followed the predictions, which they may do much later."""
    rhythms, now, settings = report.health.rhythms, _now(report), report.settings
    if now is None or not rhythms.keys() >= {"predictions", "labels"}:
        return None
    labels, predictions = rhythms["labels"], rhythms["predictions"]
    if predictions.first_heard_at is None:
        return None
    is_negative = settings.missing_label == "negative"
    silence = now - max(labels.heard_at, predictions.first_heard_at)
    followed = max(predictions.longest_pause(), now - predictions.heard_at)
    patience = _patience(report, "labels", when_unknown=max(HOUR, settings.label_wait))
    if silence <= max(patience, _PAUSES_IN_A_STOP * followed):
        return None
    if report.has_ended and not (is_negative and silence > settings.label_wait):
        return None
    if report.streams["predictions"].events < _PREDICTIONS_FOR_A_LABEL:
        return None
    return Problem(
        "labels_stopped",
        f"Predictions go on, but no label has been accepted for {about(silence)}{_usual(labels)}."
        f"{' Whatever is flagged meanwhile counts as a false positive.' * is_negative} "
        "Check the labels' producer, then the topic's name, `where` and the rejections.",
        ("precision",),
        since=now - silence,
    )


def many_rejections(report: Report) -> Problem | None:
    sentences = {}
    for stream, totals in report.streams.items():
        recent = Intake(totals.events, totals.rejected)
        if not report.has_ended and stream in report.health.marks:
            recent = recent.since(report.health.marks[stream][0])
        rejected = recent.events - recent.accepted
        fewest = _FEWEST_REJECTED if recent.accepted else _FEWEST_IF_ALL
        if rejected >= fewest and rejected > _MANY_REJECTED * recent.events:
            sentences[stream] = _rejections(report, stream, recent)
    if not sentences:
        return None
    message = " ".join([*sentences.values()])
    if not (report.has_ended or report.sampled_ids):
        message += " `streameval check --sample 20` shows how records are read."
    return Problem("many_rejections", message, ("precision",) if "labels" in sentences else ())


def records_lost(report: Report) -> Problem | None:
    lost_at, loss, now = report.health.lost_at, report.health.loss, report.watermark
    if loss and (now is None or now < loss.until + LOSS_LASTS):
        rates: tuple[Rate, ...] = ("precision", "recall")
        return Problem("records_lost", loss.message, rates, loss.since, loss.spoils_from)
    if lost_at is None or (now is not None and now >= lost_at + LOSS_LASTS):
        return None
    return Problem(
        "records_lost",
        f"Kafka deleted records before they were read, {report.lost_records:,} so far, and windows "
        "that cover the gap lack them. Raise the topics' retention above your longest outage.",
        ("precision",),
    )


def _now(report: Report) -> int | None:
    """Silence is measured against the watermark, so that an outage of ours is none of theirs."""
    return None if report.is_ahead_of_topics else report.watermark


def _patience(report: Report, stream: str, when_unknown: int) -> float:
    """The longest silence that is no stop. A few pauses say little of how long one can be."""
    rhythm = report.health.rhythms[stream]
    if 0 < report.streams[stream].events < _EVENTS_IN_A_FLOW:
        when_unknown = max(when_unknown, DAY)
    doubt = max(_PAUSES_IN_A_RHYTHM / max(rhythm.pauses, 1), 1)
    least = min(_SHORTEST_STOP, report.settings.label_wait // 2) if doubt == 1 else when_unknown
    if rhythm.heard_at - (rhythm.first_heard_at or 0) < DAY:
        doubt *= _NIGHT_IS_SLOWER
    return max(least, _PAUSES_IN_A_STOP * doubt * rhythm.longest_pause())


def _usual(rhythm: Rhythm) -> str:
    longest = rhythm.longest_pause()
    return f", and they never paused for over {about(longest, at_least=True)}" if longest else ""


def _rejections(report: Report, stream: str, recent: Intake) -> str:
    rejected = recent.events - recent.accepted
    reason = max(sorted(recent.rejected), key=recent.rejected.__getitem__)
    noun = "records" if report.settings.labels is None else stream
    among = f"the {'' if report.has_ended else 'latest '}{recent.events:,} {noun}"
    share = percent(rejected / recent.events) if recent.accepted else "All"
    mostly = "" if recent.rejected[reason] == rejected else "mostly "
    finding = f"{share} of {among} were rejected, {mostly}as `{reason}`"
    settings, cause = report.settings, report.streams[stream].causes.get(reason)
    if cause and "; " in cause:
        return f"{finding}: {cause}."
    if cause and cause.endswith(UNLISTED_CLASS):
        return (
            f"{finding}: {cause}, which are {listed(settings.classes or ())}. Spell it "
            f"so, or list every class in {settings.spell('classes')}."
        )
    cure = _CURES.get(reason, "").format_map({key: settings.spell(key) for key in _SETTINGS})
    if reason in ("bad_label", "bad_decision") and settings.task == "binary":
        key = "positive" if reason == "bad_label" else "flagged"
        cure += (
            f", and list each value. {settings.spell(key)} has {', '.join(getattr(settings, key))}"
        )
    elif reason == "missing_field" and settings.task == "multilabel":
        cure += ". Where no class applies, write an empty list, `[]`"
    return f"{finding}{f': {cause}' if cause else ''}. {cure}."
