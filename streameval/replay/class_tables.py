"""`--format table` with several classes: a row for each, then the averages and the confusions."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from streameval.core.advice import number_text
from streameval.core.classes import AVERAGES, ByClass
from streameval.core.tally import COUNT
from streameval.core.types import Floats
from streameval.engine.quality import Quality
from streameval.engine.view import View
from streameval.replay.formatting import MOST_ROWS, count_text, ratio_text, shown_beta, table
from streameval.serving.catalogue.quality import OVERALL
from streameval.serving.catalogue.scores import SCORES

_MOST_IN_MATRIX, _MOST_CONFUSIONS = 12, 10
_WIDEST_MATRIX = 100
_TITLES = {"cohen_kappa": "Cohen's kappa", "matthews_correlation": "Matthews correlation"}


def class_paragraphs(view: Quality) -> Iterator[RenderableType]:
    yield from _by_class(view)
    if view.is_multiclass:
        of_scores = SCORES.numbers(view) if isinstance(view, View) else {}
        numbers = (OVERALL.numbers(view) | of_scores).items()
        rows = (
            [_TITLES.get(k, k.replace("_", " ")), ratio_text(v)]
            for k, v in numbers
            if v is not None
        )
        yield table(["overall", "value"], rows)
        yield from _confusions(view)
    if isinstance(view, View) and view.has_confidence:
        thresholds, confident = view.scores.thresholds, view.scores.by_threshold
        columns = zip(
            thresholds, confident.predicted_positive_ratio, confident.precision, strict=True
        )
        yield table(
            [f"confidence {view.settings.positive_when}", "share", "accuracy"],
            ([number_text(threshold), *map(ratio_text, ratios)] for threshold, *ratios in columns),
        )
    for name, (values, counts) in view.segments.items():
        yield from _segment(view, name, values, counts)


def _by_class(view: Quality) -> Iterator[RenderableType]:
    counts, beta = view.by_class, shown_beta(view.settings.betas)
    each = counts.classes
    columns = {"precision": each.precision, "recall": each.recall}
    columns[f"F{number_text(beta)}"] = each.f_score(beta)
    further = {}
    if isinstance(view, View) and view.has_scores:
        further["ROC AUC"] = view.scores.ranking["roc_auc"]
    rows = [
        [
            view.classes[place],
            *(ratio_text(column[place]) for column in columns.values()),
            count_text(counts.support[place]),
            *(ratio_text(column[place]) for column in further.values()),
        ]
        for place in _worst(each.recall_bounds[1])
    ]
    for average in AVERAGES:
        ratios = counts.precision(average), counts.recall(average), counts.f_score(average, beta)
        rows.append([f"{average} avg", *map(ratio_text, ratios), count_text(counts.support.sum())])
    rows.insert(-len(AVERAGES), [""])
    yield table(["class", *columns, "support", *further], rows)
    yield from _left_out(len(view.classes), "classes")


def _confusions(view: Quality) -> Iterator[RenderableType]:
    names = view.classes
    if len(names) <= _MOST_IN_MATRIX and sum(len(name) + 3 for name in names) <= _WIDEST_MATRIX:
        actual, predicted, weight = view.cells.matrix()
        dense = np.zeros((len(names), len(names)))
        dense[actual, predicted] = weight
        rows = ([name, *map(count_text, row)] for name, row in zip(names, dense, strict=True))
        yield table(["actual \\ predicted", *names], rows)
        return
    commonest = [*zip(*(c[:_MOST_CONFUSIONS] for c in view.cells.confusions()), strict=True)]
    support = view.by_class.support
    if commonest:
        yield table(
            [
                "commonest confusions",
                "weight" if view.settings.weighted else "outcomes",
                "of actual",
            ],
            (
                [f"{names[a]} -> {names[p]}", count_text(weight), ratio_text(weight / support[a])]
                for a, p, weight in commonest
            ),
        )


def _segment(
    view: Quality, name: str, values: Sequence[str], counts: ByClass
) -> Iterator[RenderableType]:
    beta = shown_beta(view.settings.betas)
    columns = {"accuracy": counts.accuracy} if view.is_multiclass else {}
    average = "macro" if view.has_classes_by_segment else "micro"
    columns |= {
        f"{average} precision": counts.precision(average),
        f"{average} recall": counts.recall(average),
        f"{average} F{number_text(beta)}": counts.f_score(average, beta),
    }
    yield table(
        [name, "outcomes", *columns],
        (
            [
                values[place],
                count_text(counts.outcomes[COUNT, place]),
                *(ratio_text(column[place]) for column in columns.values()),
            ]
            for place in _worst(counts.recall_bounds[1])
        ),
    )
    yield from _left_out(len(values), "values")


def _worst(upper_bounds: Floats) -> list[int]:
    """Every row in its order, or of too many, those whose recall is most surely low."""
    if len(upper_bounds) <= MOST_ROWS:
        return [*range(len(upper_bounds))]
    rows: list[int] = np.argsort(upper_bounds, kind="stable")[:MOST_ROWS].tolist()
    return rows


def _left_out(count: int, what: str) -> Iterator[Text]:
    if count > MOST_ROWS:
        yield Text(f"The worst {MOST_ROWS} of {count:,} {what}; --format json has all.")
