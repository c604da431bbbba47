"""The join, as a pure function of all the remembered events of some ids.

A batch counts `match(old + new) - match(old)`, so early labels, duplicates and corrections need
no paths of their own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streameval.core.events import UNLISTED, Events, starts_of_runs
from streameval.core.rules import Rules
from streameval.core.types import Array, Floats, Ints, Mask


@dataclass(frozen=True)
class Matches:
    """The predictions that count, each with what its labels say, and the labels themselves."""

    events: Events
    """All that were matched."""
    prediction_rows: Ints
    """The rows of `events` that are predictions, also those that are duplicates or final."""
    is_counted: Mask
    """Which of `prediction_rows` are in `predictions`."""
    predictions: Events
    labelled: Mask
    latest_label: Ints
    """A row of `events`. Only meaningful where `labelled`."""
    positive: Mask
    """For multiclass, whether the predicted class is the actual one."""
    prediction_weight: Floats | None
    """With its `outcome_weight`. None, like `label_weight`, if no event has a weight."""
    label_weight: Floats | None
    first_label_time: Ints
    """Only meaningful where `labelled`."""
    is_corrected: Mask
    """Whether the latest label names another class than the first."""
    first_positive_time: Ints
    """Only meaningful where `positive`."""
    label_rows: Ints
    """The rows of `events` that are labels and not final, of which the next two tell."""
    label_time: Ints
    label_matched: Mask
    duplicate_predictions: int
    duplicate_labels: int
    corrected_labels: int

    def weight_of(self, rows: Ints, labelled_as: Ints) -> Floats | None:
        """The weight of some predictions' outcomes, each with the label of some prediction."""
        if self.prediction_weight is None or self.label_weight is None:
            return None
        return self.prediction_weight[rows] * self.label_weight[labelled_as]

    @cached_property
    def outcome_weight(self) -> Floats | None:
        rows = np.arange(len(self.predictions))
        return self.weight_of(rows, labelled_as=rows)


def timeline_order(events: Events) -> Ints:
    """The order that `match` needs: by id, time and origin, then as given."""
    order = np.argsort(events["id_high"], kind="stable")
    high = events["id_high"][order]
    is_same_id = high[1:] == high[:-1]
    if not is_same_id.any():
        return order
    group, time = np.cumsum(np.append(True, ~is_same_id)), events["time"][order]
    if (is_same_id & (time[1:] < time[:-1])).any():
        # Complex numbers sort by group and time, and these are so nearly in order that it is quick.
        by_time = np.argsort(group + 1j * time, kind="stable")
        order, time = order[by_time], time[by_time]
    # The costly sort by four keys runs only on the few ids that need it.
    low, origin = events["id_low"][order], events["origin"][order]
    goes_back = (time[1:] < time[:-1]) | ((time[1:] == time[:-1]) & (origin[1:] < origin[:-1]))
    if (misplaced := is_same_id & (goes_back | (low[1:] != low[:-1]))).any():
        rows = np.flatnonzero(np.isin(group, group[1:][misplaced], kind="table"))
        order[rows] = order[rows][np.lexsort((origin[rows], time[rows], low[rows], group[rows]))]
    return order


def match(events: Events, rules: Rules, final_before: int, unknown: range = range(0)) -> Matches:
    """Joins predictions and labels, which must be in `timeline_order`.

    Events before `final_before` are evidence only: what they would themselves count as may
    depend on events that have been forgotten. So are the predictions made in the `unknown` times.
    """
    wait = rules.label_wait
    group = np.cumsum(starts_of_runs(events["id_high"], events["id_low"]))
    time = events["time"]
    is_open = time >= final_before
    if unknown:
        is_open &= (events["model"] == 0) | (time < unknown.start) | (time >= unknown.stop)

    prediction_rows, labels = kinds_of(events, rules)
    duplicate = _duplicates(
        group[prediction_rows], events["model_hash"][prediction_rows], time[prediction_rows], wait
    )
    is_counted = ~duplicate & is_open[prediction_rows]
    counted = prediction_rows[is_counted]

    label_positive = np.isin(events["label"][labels], rules.positive)
    label_line = SortedRows(group[labels], time[labels])
    first, stop = label_line.within(wait, group[counted], time[counted])
    labelled = stop > first
    # With no label, `latest` and `first` point at some other row or at the padding.
    latest = stop - 1
    label_time = np.append(time[labels], 0)
    positives = np.flatnonzero(np.append(label_positive, True))
    first_positive = positives[np.append(0, np.cumsum(label_positive))[first]]

    prediction_weight = label_weight = None
    if "weight" in events or "outcome_weight" in events:
        # An already joined record has one weight, which must not count twice.
        of_labels = np.where(events["model"][labels], 1, events["weight"][labels])
        label_weight = np.where(labelled, np.append(of_labels, 1)[latest], 1)
        prediction_weight = events["weight"][counted] * events["outcome_weight"][counted]

    open_labels = labels[is_open[labels]]
    prediction_line = SortedRows(group[prediction_rows], time[prediction_rows])
    earliest, after = prediction_line.within(wait, group[open_labels], time[open_labels])
    repeats = _follows(wait, time[labels], group[labels])[1:] & is_open[labels][1:]
    meaning = label_positive if rules.task == "binary" else events["label"][labels]
    corrected = int(np.count_nonzero(repeats & (meaning[1:] != meaning[:-1])))

    latest_label, padded = np.append(labels, 0)[latest], np.append(meaning, 0)
    if rules.task == "multiclass":
        positive = _is_right(events, counted, latest_label)
    else:
        positive = np.append(label_positive, False)[latest]

    return Matches(
        events=events,
        prediction_rows=prediction_rows,
        is_counted=is_counted,
        predictions=events if len(counted) == len(events) else events.take(counted),
        labelled=labelled,
        latest_label=latest_label,
        positive=labelled & positive,
        prediction_weight=prediction_weight,
        label_weight=label_weight,
        first_label_time=label_time[first],
        is_corrected=labelled & (padded[latest] != padded[first]),
        first_positive_time=label_time[first_positive],
        label_rows=open_labels,
        label_time=time[open_labels],
        label_matched=after > earliest,
        duplicate_predictions=int(np.count_nonzero(duplicate & is_open[prediction_rows])),
        duplicate_labels=int(np.count_nonzero(repeats)) - corrected,
        corrected_labels=corrected,
    )


class SortedRows:
    """Rows sorted by group and time, to search in. Complex numbers sort in just that way."""

    def __init__(self, group: Ints, time: Ints) -> None:
        self._group, self._time = group, time

    def within(self, distance: int, group: Ints, time: Ints) -> tuple[Ints, Ints]:
        """For each point, the start and stop of its group's rows at most this far away."""
        if not len(self._group) or not len(group):
            return np.zeros(len(group), np.int64), np.zeros(len(group), np.int64)
        sizes = np.bincount(self._group, minlength=group.max() + 1)
        if sizes.max() == 1:
            # As is usual, no group has two rows, so there is nothing to search.
            size, start = sizes[group], (np.cumsum(sizes) - sizes)[group]
            later_by = self._time.take(start, mode="clip") - time
            return start + size * (later_by < -distance), start + size * (later_by <= distance)
        rows, points = self._group + 1j * self._time, group + 1j * time
        return (
            np.searchsorted(rows, points - 1j * distance, side="left"),
            np.searchsorted(rows, points + 1j * distance, side="right"),
        )


def kinds_of(events: Events, rules: Rules) -> tuple[Ints, Ints]:
    """The rows that are predictions under these rules, and those that are labels.

    The index also holds events that only other rules accept, from before or during an edit.
    """
    is_prediction, label = events["model"] != 0, events["label"]
    is_label = rules.knows_label(label)
    has_score = is_prediction & (events["unscored"] == 0)
    valid = (is_label | (label == 0)) & (~has_score | rules.allows_score(events["score"]))
    valid &= events["late_for"] < rules.label_wait
    return np.flatnonzero(valid & is_prediction), np.flatnonzero(valid & is_label)


def _is_right(events: Events, predictions: Ints, labels: Ints) -> Mask:
    """A class can have found no room as a prediction, and then have found some as a label."""
    predicted, unlisted = (
        events["predicted"][predictions],
        events["label"][labels] | np.uint32(UNLISTED),
    )
    return np.asarray((predicted == events["actual"][labels]) | (predicted == unlisted))


def _duplicates(group: Ints, model: Array, time: Ints, wait: int) -> Mask:
    if starts_of_runs(group).all():
        return np.zeros(len(group), np.bool_)
    order = np.argsort(group << 32 | model, kind="stable")
    duplicate = np.empty(len(group), np.bool_)
    duplicate[order] = _follows(wait, time[order], group[order], model[order])
    return duplicate


def _follows(wait: int, time: Ints, *keys: Array) -> Mask:
    """Whether the row before has the same keys and is at most `wait` earlier."""
    follows = ~starts_of_runs(*keys)
    follows[1:] &= np.diff(time) <= wait
    return follows
