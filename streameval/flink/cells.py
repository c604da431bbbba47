"""From `cases` to `cells`: a row for each cell that a prediction is counted in."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streameval.core.bins import Bins
from streameval.core.cases import LEAST_LIKELIHOOD
from streameval.core.delays import GROWTH
from streameval.core.timeline import counting as timeline
from streameval.core.timeline.cells import AGE_LIMITS, POSITIONS
from streameval.core.timeline.tiers import PARTS_STEP
from streameval.core.types import DAY, HOUR, MILLISECOND, Floats
from streameval.flink import families, sql
from streameval.flink.families import Family
from streameval.flink.layout import Layout
from streameval.flink.ranks import rank, runs_of
from streameval.flink.rows import UNSCORED
from streameval.flink.sql import FALSE, TRUE, double

_MOST_RUNS = 250
_ONLY_HOURS_AFTER = 4 * DAY
"""By the time a label of this age comes, the timeline holds its prediction's time in hours."""
_OF_PREDICTIONS = (families.MADE, families.OBSERVABLE)
_WEIGHT = "observable_weight * label_weight"
_NO_MEASURES = ("0e0", "0e0", "0e0")
_AGE = "(known_at - event_time)"


@dataclass(frozen=True)
class _Count:
    """How the cases of a family are counted, as SQL."""

    is_counted: str
    time: str
    """What places it in the windows."""
    weight: str
    positive: str = FALSE
    cases: str = "1"
    delay_bin: str | None = None
    measures: tuple[str, str, str] = _NO_MEASURES


def cell_views(layout: Layout) -> Iterator[str]:
    """Each step is a view, since Flink reads the columns of chained UNNESTs slowly."""
    lookups, fine_bin, cut = _score_bins(layout)
    values = {"fine_bin": fine_bin, "cut": cut, "direction": _direction(), **_age_band(layout)}
    named = (f"{value} AS {name}" for name, value in values.items())
    yield (
        "-- A score's bin is the number of edges at which it is positive. Edges are listed in\n"
        "-- evenly spaced runs, (base + k * stride) / scale for k up to top.\n"
    ) + sql.view("binned", sql.select(["cases.*", *named], "cases"), *lookups)

    segments = [f"segment_{number}" for number in range(1, len(layout.segments) + 1)]
    shared = "in_timeline, family, known, age, model_name, model_version, logged"
    sums = {
        "cases": "CAST(times AS BIGINT)",
        "weight": "times * each_weight",
        "squared_weight": "times * each_weight * each_weight",
        **{f"measure_{number}": f"times * each_{number}" for number in (1, 2, 3)},
    }
    columns = [
        shared,
        ", ".join(["whole_step", "has_segments", *segments]),
        f"IF(score IS NULL, {UNSCORED}, whole_bin) AS whole_bin",
        f"IF(score IS NULL, {UNSCORED}, cut) AS cut",
        "cell_positive AS positive",
        *(f"{value} AS {name}" for name, value in sums.items()),
    ]
    yield "-- A row for each family that counts the case, in the windows and in the timeline.\n" + (
        sql.view(
            "placed",
            sql.select(columns, "binned"),
            sql.unnest("places", _places(layout)),
            "WHERE is_counted",
        )
    )

    whole = {"segment": "0", "segment_value": sql.string(""), "score_bin": "whole_bin"}
    whole["step"] = "whole_step"
    parts_step = _floor("whole_step", PARTS_STEP * layout.timeline_step)
    part = {"score_bin": "cut", "step": f"IF(in_timeline, {parts_step}, whole_step)"}
    parts = [
        {"segment": f"{number}", "segment_value": column, **part}
        for number, column in enumerate(segments, 1)
    ]
    slices = [sql.unnest("slices", {"has_segments": [whole, *parts], TRUE: [whole]})]
    own = [", ".join(whole)] if parts else [f"{value} AS {name}" for name, value in whole.items()]
    yield (
        "-- Segment 0 is the whole. The others, and the timeline, are cut only at the thresholds.\n"
    ) + sql.view(
        "cells",
        sql.select([shared, *own, ", ".join(["positive", *sums])], "placed"),
        *(slices if parts else ()),
    )


def _places(layout: Layout) -> dict[str, list[dict[str, str]]]:
    """A row of `cases` is either made or settled, so only half of the places are worked out."""
    counts, places = _counts(layout), defaultdict[str, list[dict[str, str]]](list)
    has_ids = layout.settings.id_paths("predictions") is not None
    for family in layout.families:
        own = places["made <> 0" if has_ids and family in _OF_PREDICTIONS else TRUE]
        own.append(_in_windows(family, counts[family], layout))
        if family.first_cell is not None:
            own.append(_in_timeline(family, counts[family], layout))
    return places


def _counts(layout: Layout) -> dict[Family, _Count]:
    rules = layout.settings.rules
    is_weighed = f"is_settled AND {_WEIGHT} > 0"
    is_outcome = is_weighed + ("" if rules.missing_is_negative else " AND labelled")
    time = "labelled_at" if rules.dated_by_label else f"event_time + {rules.shortest_delay}"
    least, value = double(LEAST_LIKELIHOOD), f"{_WEIGHT} * COALESCE(amount, 0e0)"
    likelihood = "CASE WHEN positive THEN score ELSE 1 - score END"
    losses = (
        "score",
        f"-LN(LEAST(GREATEST({likelihood}, {least}),\n  1 - {least}))",
        "POWER(LEAST(GREATEST(score, 0e0), 1e0) - IF(positive, 1, 0), 2)",
    )
    first, second, third = (f"{_WEIGHT} * COALESCE({loss}, 0e0)" for loss in losses)
    delay = f"CAST(labelled_at - event_time AS DOUBLE) / {MILLISECOND}"
    growths = f"CAST(LN({delay}) / LN({double(GROWTH)}) AS INT)"
    return {
        families.MADE: _Count("made <> 0", "event_time", "made_weight", cases="made"),
        families.LABELLED: _Count("is_settled AND labelled", "event_time", "made_weight", TRUE),
        families.OBSERVABLE: _Count(
            "made <> 0 AND observable_weight > 0", "event_time", "observable_weight", cases="made"
        ),
        families.OUTCOMES: _Count(
            is_outcome, time, _WEIGHT, positive="positive", measures=(first, second, third)
        ),
        families.PROVISIONAL: _Count(f"{is_weighed} AND positive", "reported_at", _WEIGHT, TRUE),
        families.BY_VALUE: _Count(f"{is_outcome} AND {value} > 0", time, value, "positive"),
        families.WITHOUT_AMOUNT: _Count(f"{is_outcome} AND amount IS NULL", time, _WEIGHT),
        families.FIRST_LABELS: _Count(
            "is_settled AND labelled",
            "labelled_at",
            "1e0",
            delay_bin=sql.case([(f"{delay} >= 1", f"{growths} + 1")], "0"),
        ),
    }


def _in_windows(family: Family, count: _Count, layout: Layout) -> dict[str, str]:
    step, time = layout.step, f"({count.time})"
    return _place(
        family,
        count,
        in_timeline=False,
        step=f"{time} + MOD({step} - MOD({time}, {step}), {step})",
        known="0",
        age=count.delay_bin or "0",
        positive=count.positive,
        measures=count.measures,
    )


def _in_timeline(family: Family, count: _Count, layout: Layout) -> dict[str, str]:
    """A prediction is known at once, and an outcome when its label is."""
    made_at = _floor("event_time", layout.timeline_step)
    if family in _OF_PREDICTIONS:
        measures = _point_on_sphere() if family == families.MADE else _NO_MEASURES
        own = {"step": made_at, "known": made_at, "age": "0", "positive": FALSE}
    else:
        position = f"CAST(({_AGE} - youngest - 1) * {POSITIONS} / width AS DOUBLE)"
        measures = (sql.case([("band > 0", position)], "0e0"), "0e0", "0e0")
        own = {
            "step": sql.case(
                [(f"{_AGE} > {_ONLY_HOURS_AFTER}", _floor("event_time", HOUR))], made_at
            ),
            "known": _floor("known_at", layout.timeline_step),
            "age": "band",
            "positive": count.positive,
        }
    return _place(family, count, in_timeline=True, measures=measures, **own)


def _place(
    family: Family,
    count: _Count,
    *,
    in_timeline: bool,
    step: str,
    known: str,
    age: str,
    positive: str,
    measures: tuple[str, str, str],
) -> dict[str, str]:
    is_fine = family.has_score_bins and not in_timeline
    has_segments = family.has_timeline_segments if in_timeline else family.has_window_segments
    return {
        "family": sql.string(family.name),
        "in_timeline": str(in_timeline).upper(),
        "has_segments": str(has_segments).upper(),
        "whole_bin": "0" if count.delay_bin else "fine_bin" if is_fine else "cut",
        "is_counted": count.is_counted,
        "whole_step": step,
        "known": f"CAST({known} AS BIGINT)",
        "age": age,
        "cell_positive": positive,
        "times": count.cases,
        "each_weight": count.weight,
        **{f"each_{number}": measure for number, measure in enumerate(measures, 1)},
    }


def _score_bins(layout: Layout) -> tuple[list[str], str, str]:
    """Clauses that look a score up, its bin on the fine grid, and its bin among the cuts."""
    clauses: list[str] = []

    def ranks(name: str, key: str, edges: Floats) -> str:
        if len(runs := list(runs_of(edges.tolist()))) > _MOST_RUNS:
            why = "it needs rounder numbers here"
            raise sql.inexpressible(f"evaluations.{layout.name}.{key}", why)
        if not (runs and layout.settings.has_score):
            return "0"
        lookups, found = rank(name, runs, layout.settings.positive_when)
        clauses.extend(lookups)
        return found

    grid = Bins.covering(layout.settings.score_range, (), layout.bins.inclusive).edges
    on_grid = ranks("grid", "score_range", grid)
    off_grid = ranks("off_grid", "thresholds", np.setdiff1d(layout.bins.edges, grid))
    cut = ranks("thresholds", "thresholds", layout.cuts.edges)
    return clauses, f"{on_grid}\n  + {off_grid}", cut


def _age_band(layout: Layout) -> dict[str, str]:
    """As `band_and_position` has them, of the bands that a label within the wait can be in."""
    limits = AGE_LIMITS[: AGE_LIMITS.searchsorted(layout.settings.label_wait) + 1].tolist()
    youngest = [0, *limits[:-1]]

    def by_band(values: list[int]) -> str:
        tests = (f"{_AGE} <= {limit}" for limit in limits)
        return sql.case(zip(tests, map(str, values), strict=True))

    return {
        "band": by_band([*range(len(limits))]),
        "youngest": by_band(youngest),
        "width": by_band([end - start for start, end in zip(youngest, limits, strict=True)]),
    }


def _direction() -> str:
    """The number of the score's point on the sphere, as `timeline.directions` finds it."""
    mixed = "CAST(CASE WHEN score <> 0 THEN HASH_CODE(score) ELSE 0 END AS BIGINT)"
    for _ in range(2):
        squared = f"{mixed}\n  * {mixed} + {timeline.HASH_OFFSET}"
        mixed = f"MOD({squared}, CAST({timeline.HASH_PRIME} AS BIGINT))"
    return f"CAST(MOD({mixed}, {timeline.SPHERE_POINTS}) AS DOUBLE)"


def _point_on_sphere() -> tuple[str, str, str]:
    height = f"(1 - (2 * direction + 1) / {timeline.SPHERE_POINTS})"
    radius, angle = f"SQRT(1 - {height} * {height})", f"{double(timeline.GOLDEN_ANGLE)} * direction"
    exact = f"{radius} * COS({angle})", f"{radius} * SIN({angle})", height
    grain = timeline.SPHERE_GRAIN
    x, y, z = (f"FLOOR({each} * {grain} + 0.5e0) / {grain}" for each in exact)
    return x, y, z


def _floor(time: str, step: int) -> str:
    return f"{time} - MOD({time}, {step})"
