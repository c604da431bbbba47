"""The part of `/api/v1/view` that says which classes were taken for which."""

import numpy as np

from streameval.engine.quality import Quality
from streameval.serving.page.overview import Document
from streameval.serving.page.quality import compact

_MOST_IN_MATRIX, _MOST_CONFUSIONS = 30, 10


def describe_confusions(
    quality: Quality, place: int | None, part: tuple[str, str] | None
) -> Document:
    """Both are null but for a whole multiclass model. One class has no matrix."""
    has_any = quality.is_multiclass and not part
    return {
        "confusions": commonest_confusions(quality, place) if has_any else None,
        "confusion_matrix": _heat_map(quality) if has_any and place is None else None,
    }


def commonest_confusions(quality: Quality, place: int | None = None) -> list[Document]:
    """Of all classes, or those that have this one on either side."""
    actual, predicted, weight = quality.cells.confusions()
    cells = np.arange(len(weight))
    if place is not None:
        cells = cells[(actual == place) | (predicted == place)]
    return [
        {
            "actual": quality.classes[actual[cell]],
            "predicted": quality.classes[predicted[cell]],
            "weight": float(weight[cell]),
            "share": float(weight[cell] / quality.by_class.support[actual[cell]]),
        }
        for cell in cells[:_MOST_CONFUSIONS]
    ]


def _heat_map(quality: Quality) -> Document:
    """Of too many classes it has those of the commonest confusions, and the others as one."""
    count, (actual, predicted, _) = len(quality.classes), quality.cells.confusions()
    by_support = np.argsort(-quality.by_class.support, kind="stable")
    claims = np.append(np.column_stack([actual, predicted]), by_support)
    shown = sorted([*dict.fromkeys(claims.tolist())][:_MOST_IN_MATRIX])
    row = np.full(count, len(shown))
    row[shown] = np.arange(len(shown))
    weights = np.zeros((len(shown) + (count > len(shown)),) * 2)
    actual, predicted, weight = quality.cells.matrix()
    np.add.at(weights, (row[actual], row[predicted]), weight)
    return {
        "classes": [quality.classes[place] for place in shown],
        "weights": compact(weights),
        "rest": count - len(shown),
    }
