"""For files whose threshold nobody gave: the threshold that meets the floors that were set."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from streameval.core.advice import number_text
from streameval.core.comparison.pairing import label_of
from streameval.engine.report import Report
from streameval.engine.view import View


@dataclass(frozen=True)
class Target:
    """The answer for one model version. `threshold` is NaN if none meets the floors."""

    model: str
    version: str
    threshold: float
    message: str


def targets(report: Report) -> Iterator[Target]:
    """One for each binary model version that has scores and positives, if a floor is set."""
    floors = report.settings.alerts
    wanted = {"recall": floors.min_recall, "precision": floors.min_precision}
    wanted_rates = {rate: floor for rate, floor in wanted.items() if floor is not None}
    goal = " and ".join(f"a {rate} of {100 * floor:g}%" for rate, floor in wanted_rates.items())
    for model in report.models if wanted_rates else ():
        view = View(report, model, report.longest_window)
        if not (view.is_binary and view.has_scores and view.by_class.support.sum()):
            continue
        # The best precision that keeps the recall meets both floors, if any threshold does.
        best = view.scores.advice[f"min_{next(iter(wanted_rates))}"]
        whose = f" of {label_of(model.name)}" if len(report.models) > 1 else ""
        if all(getattr(best, rate) >= floor for rate, floor in wanted_rates.items()):
            rule = f"The threshold {number_text(best.threshold)}"
            if best.threshold < report.settings.score_range[0]:
                rule = "Flagging every case"
            message = (
                f"{rule}{whose} meets {goal}: "
                f"recall is {best.recall:.1%} there, and precision {best.precision:.1%}."
            )
            yield Target(view.model, view.version, best.threshold, message)
        else:
            yield Target(view.model, view.version, math.nan, f"No threshold{whose} meets {goal}.")
