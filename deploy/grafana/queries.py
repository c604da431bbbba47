"""PromQL that gives one answer however many replicas there are, at any production threshold.

The dashboards read streameval's own metrics, so they work without the alert rules.
"""

import re
from dataclasses import dataclass

_EVALUATION = "namespace, job, evaluation"


def chosen(label: str, variable: str | None = None) -> str:
    """Matches what is chosen in a variable, by default the one that is named after the label.

    Grafana's default escaping breaks on either kind of quote, and its `doublequote` format on a
    backslash. A regular expression in a raw string takes them all.

    >>> print(chosen("class"))
    class=~`${class:regex}`
    """
    return f"{label}=~`${{{variable or label}:regex}}`"


def named(legend: str, query: str) -> tuple[str, str]:
    """Joins a legend's adjacent labels into one, since Grafana may print an absent one's name."""
    if not (found := re.search(r"{{\w+}}( {{\w+}})+", legend)):
        return legend, query
    labels = ", ".join(f'"{label}"' for label in re.findall(r"\w+", found[0]))
    return legend.replace(found[0], "{{name}}"), f'label_join({query}, "name", " ", {labels})'


@dataclass(frozen=True)
class Scope:
    """What a dashboard's variables select."""

    matchers: str

    def raw(self, metric: str, *matchers: str) -> str:
        """Every replica's series."""
        return f"streameval_{metric}{{{', '.join((self.matchers, *matchers))}}}"

    def one_replica(self, series: str, by: str) -> str:
        """The most up to date, where fuller windows count for up to five minutes."""
        fullness = f"avg without (window) ({self.raw('window_fill_ratio')})"
        rank = f"{self.raw('window_end_timestamp_seconds')} + 300 * {fullness}"
        chosen = f"topk by ({_EVALUATION}) (1, {rank})"
        return f"max by ({by}) (\n  {series}\n  and on (job, instance, evaluation) {chosen}\n)"

    def gauge(self, metric: str, *matchers: str, by: str = "") -> str:
        return self.one_replica(self.raw(metric, *matchers), by)

    def in_production(self, metric: str, *matchers: str, by: str = "") -> str:
        """For a metric that is exported at every threshold."""
        on = "job, instance, evaluation, model, model_version, threshold"
        info = self.raw("production_threshold_info")
        return self.one_replica(f"{self.raw(metric, *matchers)}\n  and on ({on}) {info}", by)

    def per_second(self, counter: str, *matchers: str, by: str) -> str:
        return self.one_replica(f"rate({self.raw(counter, *matchers)}[$__rate_interval])", by)

    @property
    def delay(self) -> str:
        """How far each replica's watermark is behind its scrape."""
        now = self.raw("window_end_timestamp_seconds")
        return f"timestamp({now}) - {now}"


TARGET = ("namespace", "job", "instance", "evaluation")
SCOPE = Scope(", ".join(map(chosen, TARGET)))
MODEL = chosen("model")
VERSION = f"{MODEL}, {chosen('model_version')}"
WINDOW = chosen("window")
