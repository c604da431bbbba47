"""Writes docs/metrics.md from the catalogue."""

from pathlib import Path

from streameval.serving.catalogue import BUILD_INFO, PREFIX, SECTIONS
from streameval.serving.catalogue.pipeline import DROPPED_SERIES
from streameval.serving.status import CONFIG_METRICS, EVALUATION_UP

PAGE = Path(__file__).parents[1] / "docs" / "metrics.md"

HEAD = f"""\
# Metrics

<!-- Written by scripts/metric_reference.py. Change the catalogue, then run `make generated`. -->

`/metrics` serves these. Every name starts with `{PREFIX}`. Names that end in `_total` are counters,
which survive restarts; the others are gauges.

- An empty window has zero counts. A ratio with nothing to divide by is NaN, never 0.
- Numbers in label values have their shortest form, as in `threshold="0.5"` and `beta="1"`.
  `window` is spelled as in the configuration.
- `objective` on the advice is `f0.5`, `f1` and so on, one for each beta, and where configured
  `min_recall` (the best precision that keeps that recall), `min_precision` (the reverse) and
  `cost`.
- † marks what is absent when [Flink](flink.md) does the join.
- ‡ marks what `export: minimal` keeps.
  [Operating](operations.md#sizing) explains it and `limits.max_series`.

[Counting rules](counting.md) defines the windows and the reasons for a rejection.
[Late and biased labels](late-labels.md) explains weights and estimates.

This query gives recall in production, whatever the threshold is. With several classes, use
`{PREFIX}overall_recall` or `{PREFIX}class_recall`.

```promql
{PREFIX}production_recall{{window="1h"}}
```

To pick production's series of any other metric that has a `threshold`, add
`and on (evaluation, model, model_version, threshold) {PREFIX}production_threshold_info`.
"""
STANDARD = """\
On Linux there are also the standard `process_` metrics, with no prefix: `cpu_seconds_total`,
`resident_memory_bytes`, `virtual_memory_bytes`, `open_fds`, `max_fds` and `start_time_seconds`.
"""


def page():
    parts = [HEAD]
    for section in SECTIONS:
        parts.append(f"## {section.title}\n\nBy {_listed(section.scope.labels)}.\n")
        parts.append(_table(section.metrics))
    parts += ["## About the export\n\nBy `evaluation`.\n", _table([DROPPED_SERIES])]
    parts += [
        "## About the process\n",
        _table([BUILD_INFO, EVALUATION_UP, *CONFIG_METRICS]),
        STANDARD,
    ]
    return "\n".join(parts)


def _table(metrics):
    rows = [f"| {_marked(m)} | {_listed(m.labels)} | {m.help} |\n" for m in metrics]
    return "| name | further labels | meaning |\n|---|---|---|\n" + "".join(rows)


def _marked(metric):
    return f"`{metric.name}`{' ‡' * metric.minimal}{' †' * metric.needs_events}"


def _listed(labels):
    return ", ".join(f"`{label}`" for label in labels)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
