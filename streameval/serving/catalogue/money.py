"""Outcomes by value, and what the errors cost."""

from collections.abc import Callable
from operator import attrgetter

from streameval.core.confusion import Confusion
from streameval.core.types import Floats
from streameval.engine.quality import Quality
from streameval.serving.catalogue.metric import WINDOW, Metric, Section, in_production, single


def _by_amount(rate: str, help: str) -> list[Metric[Quality]]:
    """A rate by amount, and the two ends of its interval."""

    def metric(suffix: str, help: str, read: Callable[[Confusion], Floats]) -> Metric[Quality]:
        name = f"amount_{rate}{suffix}"
        return in_production(
            single(name, help, lambda q: read(q.by_amount) if q.by_amount else None)
        )

    bounds = attrgetter(f"{rate}_bounds")
    return [
        metric("", help, attrgetter(rate)),
        metric("_lower", "The lower end of its 95% interval.", lambda matrix: bounds(matrix)[0]),
        metric("_upper", "The upper end of its 95% interval.", lambda matrix: bounds(matrix)[1]),
    ]


def _cells(quality: Quality) -> dict[str, float]:
    cells = quality.by_amount.cells if quality.by_amount else {}
    return {cell: float(value) for cell, value in cells.items()}


MONEY = Section[Quality](
    "In money, where `amount` or `costs` is set",
    WINDOW,
    [
        in_production(
            Metric(
                "amount_confusion",
                "The value of the outcomes in the window: each one's weight times its amount.",
                lambda quality: _cells(quality).items(),
                ("cell",),
            )
        ),
        *_by_amount("recall", "The share of the positives' value that was flagged."),
        *_by_amount("precision", "The share of the flagged value that was positive."),
        single(
            "outcomes_without_amount",
            "Outcomes in the window that have no amount, and so no value.",
            lambda quality: quality.without_amount if quality.by_amount else None,
        ),
        in_production(
            single("cost", "What the errors in the window cost, by `costs`.", lambda q: q.cost)
        ),
    ],
)


def money_numbers(quality: Quality) -> dict[str, object] | None:
    """The section for JSON. None if neither amounts nor costs are set."""
    if not (quality.by_amount or quality.settings.costs):
        return None
    return {"amount_confusion": _cells(quality) or None, **MONEY.numbers(quality)}
