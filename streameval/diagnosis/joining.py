"""Whether the sampled labels find their predictions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from streameval.config.values import format_duration
from streameval.diagnosis.ids import id_difference
from streameval.diagnosis.messages import Row, counted, roughly
from streameval.diagnosis.sample import Entry, StreamSample
from streameval.diagnosis.suggestions import Suggestions


class Match(NamedTuple):
    prediction: Entry
    label: Entry

    @property
    def delay(self) -> int:
        return self.label.time - self.prediction.time


class SampleJoin:
    """Two samples of the newest records. A label's prediction may be in Kafka, yet not in them."""

    def __init__(
        self, predictions: StreamSample, labels: StreamSample, suggestions: Suggestions
    ) -> None:
        self._predictions, self._labels = predictions, labels
        self._evaluation = predictions.evaluation
        by_id = defaultdict[str, list[Entry]](list)
        for prediction in predictions.accepted:
            by_id[prediction.fields["id"]].append(prediction)
        self.same_id = [
            _nearest(by_id[label.fields["id"]], label)
            for label in labels.accepted
            if label.fields["id"] in by_id
        ]
        self._matches = [m for m in self.same_id if abs(m.delay) <= self._evaluation.label_wait]
        is_doubtful = len(self.same_id) < len(labels.accepted) / 2 or len(by_id) < 0.9 * len(
            predictions.accepted
        )
        self._difference = (is_doubtful and suggestions.better_id()) or id_difference(
            predictions, labels
        )

    def rows(self) -> Iterator[Row]:
        found, total = len(self._matches), len(self._labels.accepted)
        share = f"{found * 100 // total}%"
        yield "matched", f"{found:,} of {counted(total, 'label')} ({share}) find a prediction"
        if len(self.same_id) < total and not self._predictions.whole:
            span = self._predictions.accepted[-1].time - self._predictions.accepted[0].time
            yield "", f"a lower bound: only the newest {roughly(span)} of predictions were searched"
            if not (self.same_id or self._difference):
                yield "", "slower labels look just like this; a larger --sample may settle it"
        if self._matches:
            delays = [max(match.delay, 0) for match in self._matches]
            middle, longest = roughly(median(delays)), roughly(max(delays))
            yield "delay", f"of those labels, median {middle} and longest {longest}"

    def warnings(self) -> Iterator[str]:
        if self._difference:
            yield f"id: {self._difference}"
        elif not self.same_id and self._predictions.whole:
            yield (
                "id: no sampled label has the id of any usable prediction that Kafka holds; they "
                "are different ids, or the predictions were never sent or are already deleted"
            )
        wait = self._evaluation.label_wait
        if gaps := [abs(match.delay) for match in self.same_id if abs(match.delay) > wait]:
            yield (
                f"label_wait: for {counted(len(gaps), 'label')}, the sampled prediction with that "
                f"id is over {format_duration(wait)} away, and up to {roughly(max(gaps))}; "
                "raise it, or check both `time` paths"
            )


def _nearest(predictions: list[Entry], label: Entry) -> Match:
    """`predictions` are in order of time."""
    after = bisect_left(predictions, label.time, key=lambda prediction: prediction.time)
    matches = (
        Match(prediction, label) for prediction in predictions[max(after - 1, 0) : after + 1]
    )
    return min(matches, key=lambda match: abs(match.delay))
