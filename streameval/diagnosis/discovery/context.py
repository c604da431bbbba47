"""The fields around the score and the label: times, the model, its version and segments."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil, nan

import numpy as np

from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.types import DAY, MILLISECOND, Floats, Ints
from streameval.decoding.times import parse_time
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.diagnosis.discovery.survey import Column, Survey
from streameval.diagnosis.messages import counted, roughly

_NEARLY_ALL = 0.99
_EARLIEST = 11_000 * DAY
"""The year 2000. A smaller number is a count or an amount, and no time."""
_MOST_VALUES = 30
"""Of a model, a version or a segment. Each value has series of its own."""
_LONGEST_WAIT_DAYS = 365
_SEGMENTS, _FURTHER_SEGMENTS = 3, 5
_FEWEST_FEATURES = 5
"""An object with fewer values is likelier a header or a model's description."""


def choices(
    predictions: Survey,
    labels: Survey | None,
    rows: tuple[Ints, Ints],
    model: Column | None,
    chosen: Sequence[Choice],
) -> Iterator[Choice]:
    """`model` tells apart the predictions of one id, and `chosen` has the fields that are taken."""
    time, made_at = _time("predictions", predictions)
    if labels is not None:
        label_time, labelled_at = _time("labels", labels)
        # Kafka's timestamps of one stream cannot be compared with the history of the other.
        if _is_history(time) != _is_history(label_time):
            time, made_at = _time("predictions", predictions, may_be_loaded=False)
            label_time, labelled_at = _time("labels", labels, may_be_loaded=False)
        yield label_time
        yield _label_wait(labelled_at[rows[1]] - made_at[rows[0]])
    yield time

    taken = " ".join(str(c.value) for c in (*chosen, time) if c.key.startswith("predictions."))
    free = [
        c for c in predictions.usual(0.8) if not re.search(re.escape(c.path) + r"(?!\w)", taken)
    ]
    free = [c for c in free if c.path != "topic" and not c.words & names.SECRET]
    few = [c for c in free if 0 < len(c.counts) <= min(_MOST_VALUES, max(predictions.size / 3, 1))]
    of_model = list(_model_and_version(few, model))
    yield from of_model
    yield from _segments([c for c in few if all(c.path != one.value for one in of_model)])
    yield from _fields(free)
    yield from _hints(free, is_binary=all(choice.key != "task" for choice in chosen))


def _time(stream: str, survey: Survey, *, may_be_loaded: bool = True) -> tuple[Choice, Floats]:
    """The field that keeps closest to Kafka's timestamps, and each event's time by it."""
    stamps = survey.columns.get("timestamp")
    written = stamps.numbers * MILLISECOND if stamps else np.full(survey.size, nan)
    fields = {c.path: _times(c) for c in survey.usual(_NEARLY_ALL) if c is not stamps}
    lags = {path: written - times for path, times in fields.items() if np.isfinite(times).any()}
    lags = {path: lag[np.isfinite(lag)] for path, lag in lags.items() if np.isfinite(lag).any()}
    # A time in the future is an expiry, or is in another zone.
    lags = {path: lag for path, lag in lags.items() if np.quantile(lag, 0.01) > -CLOCK_TOLERANCE}
    key, why = f"{stream}.time", "Kafka's own, as no field holds the time of the event."
    if lags:
        path = min(lags, key=lambda path: abs(float(np.median(lags[path]))))
        usual, times = abs(float(np.median(lags[path]))), fields[path]
        if usual <= CLOCK_TOLERANCE:
            return Choice(key, path, Basis.FOUND, "It keeps close to Kafka's timestamps."), times
        # History that was loaded in one go is in order, and was written faster than it happened.
        is_loaded = np.nanstd(written) < np.nanstd(times) / 10 and _is_in_order(times)
        if is_loaded and may_be_loaded:
            why = f"It is typically {roughly(usual)} before Kafka's timestamp, as in a backfill."
            return Choice(key, path, Basis.GUESS, why), times
        why = f"Kafka's own. {path} is typically {roughly(usual)} earlier; is it the event's time?"
    return Choice(key, "timestamp", Basis.of(not lags), why), written


def _is_history(time: Choice) -> bool:
    return time.basis is Basis.GUESS and time.value != "timestamp"


def _times(column: Column) -> Floats:
    times = np.full(len(column.values), nan)
    if not (column.is_private or isinstance(column.present[0], dict | bool)):
        with suppress(ValueError):
            for row, value in enumerate(column.values):
                if value is not None and (time := parse_time(value)) > _EARLIEST:
                    times[row] = time
                elif value is not None:
                    break
    return times if np.isfinite(times).mean() >= _NEARLY_ALL else np.full(len(times), nan)


def _is_in_order(times: Floats) -> bool:
    """Within each partition, which is how a sample is ordered."""
    return bool((np.diff(times) < 0).mean() < 0.25)


def _label_wait(delays: Floats) -> Choice:
    delays = abs(delays[np.isfinite(delays)])
    why = "How long after its prediction a label may come. "
    if not len(delays):
        return Choice("label_wait", "1d", Basis.GUESS, why + "The sample cannot tell.")
    longest = float(delays.max())
    why += f"The slowest of {counted(len(delays), 'matched label')} took {roughly(longest)}, "
    why += "but a sample misses those that are slower still."
    days = min(max(ceil(2 * longest / DAY), 1), _LONGEST_WAIT_DAYS)
    return Choice("label_wait", f"{days}d", Basis.GUESS, why)


def _model_and_version(few: Sequence[Column], splitter: Column | None) -> Iterator[Choice]:
    plausible = [c for c in few if not c.words & (names.NOT_OF_A_MODEL | names.INPUT)]
    plausible = [c for c in plausible if not c.holds(bool) and c.coverage >= _NEARLY_ALL]
    plausible.sort(key=lambda column: not column.words & names.MODEL)
    version = next((c for c in plausible if {*c.name[-1:]} & names.VERSION), None)
    named = (c for c in plausible if c is not version and _names_a_model(c))
    model = next(named, None)
    if splitter not in (None, model, version):
        model, version = splitter, version or model
    for key, column in (("model", model), ("version", version)):
        if column:
            why = f"By its name. It has {counted(len(column.counts), 'value')} in the sample."
            if column is splitter:
                why = "It tells apart the predictions that share an id."
            is_sure = bool(column.words & names.MODEL)
            yield Choice(f"predictions.{key}", column.path, Basis.of(is_sure), why)


def _names_a_model(column: Column) -> bool:
    is_generic = column.name in (["name"], ["id"])
    return bool((column.words if is_generic else {*column.name}) & names.MODEL)


def _segments(few: Sequence[Column]) -> Iterator[Choice]:
    def is_usual(column: Column) -> bool:
        return column.is_named(names.SEGMENT)

    texts = [c for c in few if c.holds(str) and len(c.counts) > 1 and not c.has_number.any()]
    texts = [c for c in texts if not (c.is_private or c.is_named(names.DECISION | names.LABEL))]
    # Their values become labels of metrics, so none may look like an id. Nor is a class a slice.
    texts = [c for c in texts if all(map(names.is_plain_word, c.counts)) and "[" not in c.path]
    named: dict[str, Column] = {}
    for column in sorted(texts, key=lambda column: not is_usual(column)):
        named.setdefault("_".join(column.name) or f"segment_{len(named) + 1}", column)
    for rank, (name, column) in enumerate([*named.items()][: _SEGMENTS + _FURTHER_SEGMENTS]):
        basis = Basis.FOUND if rank < _SEGMENTS else Basis.OPTIONAL
        why = f"It has {len(column.counts)} values, and each gets its own precision and recall."
        yield Choice(f"predictions.segments.{name}", column.path, basis, why)


def _fields(free: Sequence[Column]) -> Iterator[Choice]:
    """The object of the model's inputs. It is only offered, since they can be personal data."""

    def has_secret(column: Column) -> bool:
        return any(names.SECRET & {*names.words_of(str(key))} for key in column.present[0])

    objects = [c for c in free if all(isinstance(value, dict) for value in c.present)]
    objects = [c for c in objects if len(c.present[0]) >= _FEWEST_FEATURES and not has_secret(c)]
    objects = [c for c in objects if c.path not in ("value", "key", "headers")]
    objects.sort(key=lambda column: (not column.is_named(names.INPUT), -len(column.present[0])))
    for column in objects[:1]:
        why = (
            "If these are what the model saw, each incident names its cause among them. "
            "Their values are then stored, and appear in notifications."
        )
        yield Choice("predictions.fields", column.path, Basis.OPTIONAL, why)


def _hints(free: Sequence[Column], *, is_binary: bool) -> Iterator[Choice]:
    """Fields that would change the counts, and whose meaning no sample can confirm."""
    entities = (c for c in free if c.words & names.ENTITY and len(c.counts) > _MOST_VALUES)
    for column in [c for c in entities if c.is_named(names.ID | names.ENTITY) and c.is_private][:1]:
        why = "If a user or an account has many cases, name it, so that bounds allow for that."
        yield Choice("predictions.entity", column.path, Basis.OPTIONAL, why)
    numbers = [c for c in free if c.has_number.any() and np.nanmin(c.numbers) >= 0]
    for column in [c for c in numbers if c.is_named(names.AMOUNT) and is_binary][:1]:
        why = "If this is what a case is worth, precision and recall are also given in money."
        yield Choice("predictions.amount", column.path, Basis.OPTIONAL, why)
    marks = (c for c in free if c.is_named(names.WEIGHT) and not c.words & names.INPUT)
    for column in [c for c in marks if c.holds(bool) or c in numbers][:1]:
        why = (
            f"If {column.path} marks a sample or a holdout, the counts are wrong until you set "
            "`weight` or `outcome_weight`."
        )
        yield Choice("predictions.weight", None, Basis.OPTIONAL, why)
