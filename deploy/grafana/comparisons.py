"""The model dashboard's row that compares each version with the baseline."""

from typing import Any

from deploy.grafana.panels import banded, table
from deploy.grafana.queries import SCOPE, VERSION

_NAMES = ["model", "model_version", "baseline_model", "baseline_version"]


def comparisons() -> list[Any]:
    by = ", ".join([*_NAMES, "metric"])
    verdict = SCOPE.gauge("comparison_verdict", by=", ".join([*_NAMES, "verdict"]))

    def with_verdict(metric: str) -> str:
        on = ", ".join(_NAMES)
        return f"{SCOPE.gauge(metric, by=by)}\n* on ({on}) group_left (verdict) {verdict}"

    def history(metric: str) -> Any:
        title, matchers = f"Difference in {metric}", (VERSION, f'metric="{metric}"')
        series = {title: "difference", "lower": "difference_lower", "upper": "difference_upper"}
        about = "The chosen version minus the baseline. Empty for the baseline itself."
        return banded(title, about, {name: SCOPE.gauge(m, *matchers) for name, m in series.items()})

    columns = {"Difference": "difference", "Lower": "difference_lower", "Upper": "difference_upper"}
    return [
        table(
            "Verdicts",
            "Over the longest window. The 95% bounds hold however often they are read.",
            [*_NAMES, "verdict", "metric"],
            {title: with_verdict(metric) for title, metric in columns.items()},
            span=24,
        ),
        history("recall"),
        history("precision"),
    ]
