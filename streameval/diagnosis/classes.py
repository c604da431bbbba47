"""Classes that are read, but are probably not what was meant."""

from collections.abc import Iterator

from streameval.config.evaluation import Evaluation
from streameval.core.advice import number_text
from streameval.decoding.columns import Reason
from streameval.diagnosis.messages import Row, listed
from streameval.diagnosis.sample import StreamSample


def class_rows(evaluation: Evaluation) -> Iterator[Row]:
    """The summary of the settings."""
    classes = listed(evaluation.classes) if evaluation.classes else "learned from the events"
    yield "classes", f"{evaluation.task}: {classes}"
    if decision := evaluation.predictions.decision:
        yield "predicted", f"as {decision} says"
    elif evaluation.task == "multiclass":
        yield "predicted", "the class with the highest score"
    else:
        own = {**evaluation.threshold, **evaluation.class_thresholds}
        thresholds = [
            f"{number_text(t)} for {name}" for name, t in own.items() if name != "default"
        ]
        usual = number_text(evaluation.production.default)
        yield (
            "predicted",
            f"each with a score {evaluation.positive_when} {listed([usual, *thresholds])}",
        )


def class_warnings(stream: StreamSample) -> Iterator[str]:
    for field, reason in (("label", Reason.BAD_LABEL), ("decision", Reason.BAD_DECISION)):
        refused = [e for e in stream.events if e.rejection and e.rejection.reason is reason]
        is_text = refused and all(isinstance(entry.fields[field], str) for entry in refused)
        if stream.evaluation.task == "multilabel" and is_text:
            yield f"{field}: it is text; write `to_list({stream.plan.fields[field].text})`"
