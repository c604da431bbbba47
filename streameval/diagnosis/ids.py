"""How the ids of labels differ from those of predictions, where the sample shows it."""

from streameval.decoding.id_faults import look_different, lost_digits, respelled_ids
from streameval.diagnosis.messages import shown
from streameval.diagnosis.sample import StreamSample


def id_difference(predictions: StreamSample, labels: StreamSample) -> str | None:
    known, wanted = _ids(predictions), _ids(labels)
    if example := lost_digits([*known, *wanted]):
        return (
            f"they have lost digits, as {shown(example)} has, so different cases count as one; "
            "send them as text"
        )
    if respelled := respelled_ids(known, wanted):
        (label, prediction), count = respelled.pairs[0], len(respelled.pairs)
        paths = (predictions.evaluation.id_paths(s) or () for s in ("predictions", "labels"))
        return (
            f"{count:,} of the labels' {len(wanted):,} ids differ from a prediction's only by "
            f"{respelled.difference}, as {shown(label)} does from {shown(prediction)}; "
            f"ids compare as exact text, so {respelled.cure(*paths)}"
        )
    if known.keys().isdisjoint(wanted) and look_different(known, wanted):
        return (
            f"none match, and they look different: {shown(next(iter(known)))} in predictions, "
            f"{shown(next(iter(wanted)))} in labels"
        )
    return None


def _ids(stream: StreamSample) -> dict[str, None]:
    return dict.fromkeys(entry.fields["id"] for entry in stream.accepted)
