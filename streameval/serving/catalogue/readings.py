"""The numbers that are read from every matrix: at a threshold, of a class or of a segment value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streameval.core.advice import number_text
from streameval.core.confusion import Confusion
from streameval.core.types import Floats
from streameval.engine.quality import Quality
from streameval.serving.catalogue.metric import Judged, Metric, Samples

Columns = Iterable[tuple[tuple[str, ...], Floats]]
"""Each is the values of some labels, and an array of numbers that have them."""
Labelled = Iterable[tuple[Sequence[tuple[str, ...]], Confusion]]
"""Each is an array of matrices, after the values of the labels that tell those apart."""


@dataclass(frozen=True)
class Reading:
    """What is read from an array of matrices, wherever they come from."""

    name: str
    help: str
    columns: Callable[[Quality, Confusion], Columns]
    labels: tuple[str, ...] = ()

    def metric(
        self,
        matrices: Callable[[Judged], Labelled],
        labels: tuple[str, ...],
        *,
        prefix: str = "",
        minimal: bool = False,
    ) -> Metric[Judged]:
        """This reading of a subject's `matrices`, which `labels` tell apart."""

        def samples(subject: Judged) -> Samples:
            for names, array in matrices(subject):
                for own, numbers in self.columns(subject, array):
                    for name, number in zip(names, np.ravel(numbers).tolist(), strict=True):
                        yield *name, *own, number

        name = prefix + self.name
        return Metric(name, self.help, samples, (*labels, *self.labels), minimal=minimal)


def _bound(rate: str, end: str) -> Reading:
    side = ("lower", "upper").index(end)
    return Reading(
        f"{rate}_{end}",
        f"The {end} end of the two-sided 95% interval of {rate}.",
        lambda _, matrices: [((), getattr(matrices, f"{rate}_bounds")[side])],
    )


RATIOS = (
    Reading("precision", "TP / (TP + FP).", lambda _, matrices: [((), matrices.precision)]),
    Reading("recall", "TP / (TP + FN).", lambda _, matrices: [((), matrices.recall)]),
    Reading(
        "f_score",
        "(1 + beta^2) TP / ((1 + beta^2) TP + beta^2 FN + FP).",
        lambda quality, matrices: [
            ((number_text(beta),), matrices.f_score(beta)) for beta in quality.settings.betas
        ],
        ("beta",),
    ),
)
READINGS = (
    Reading(
        "confusion",
        "Outcomes in the window, weighted if weights are set. `cell` is tp, fp, fn or tn.",
        lambda _, matrices: [((cell,), weights) for cell, weights in matrices.cells.items()],
        ("cell",),
    ),
    *RATIOS,
)
BOUNDS = [_bound(rate, end) for rate in ("precision", "recall") for end in ("lower", "upper")]
