"""Each candidate against the baseline, for a terminal."""

import math
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from streameval.core.comparison.pairing import label_of
from streameval.engine.comparison import comparisons
from streameval.engine.report import Report
from streameval.replay.formatting import MOST_ROWS, count_text, ratio_text, table
from streameval.serving.comparison import Document, describe_briefly, describe_comparison
from streameval.sources.files.messages import printable


def comparison_paragraphs(report: Report) -> Iterator[RenderableType]:
    """With several candidates, one table of them all comes last, where it stays on the screen."""
    found = comparisons(report)
    for comparison in found:
        yield from _comparison(describe_comparison(comparison))
    if len(found) > 1:
        baseline = label_of(found[0].baseline.subject.name)
        yield Text(printable(f"== all models against {baseline} =="), "bold cyan")
        rows = [describe_briefly(comparison) for comparison in found]
        yield _all_models(baseline, rows, report.settings.compared_metrics)


def _all_models(baseline: str, rows: Sequence[Document], metrics: Sequence[str]) -> Table:
    def beside(value: float, difference: float) -> str:
        return ratio_text(value) + ("" if math.isnan(difference) else f" {difference:+.4f}")

    def of_baseline(metric: str) -> str:
        """It has no one value if the candidates meet it on different cases."""
        values = {ratio_text(row[metric]["baseline"]) for row in rows}
        return values.pop() if len(values) == 1 else "varies"

    def line(row: Document) -> list[str]:
        cells = [beside(row[metric]["candidate"], row[metric]["difference"]) for metric in metrics]
        if (same := row["same_volume"]) and same["is_matched"]:
            cells.append(beside(same["recall"], same["recall"] - same["baseline_recall"]))
        return [row["candidate"], row["headline"].lower(), *cells]

    lines = [[baseline, "baseline", *map(of_baseline, metrics)], *map(line, rows)]
    header = ["model", "verdict", *metrics, "recall at equal volume"]
    return table(header[: max(map(len, lines))], lines)


def _comparison(found: Document) -> Iterator[RenderableType]:
    def line(title: str, row: Document) -> list[str]:
        change, lower, upper = (f"{row[key]:+.4f}" for key in ("difference", "lower", "upper"))
        changes = [] if math.isnan(row["difference"]) else [change, f"{lower} to {upper}"]
        return [title, ratio_text(row["baseline"]), ratio_text(row["candidate"]), *changes]

    new, old = (
        label_of((found[model], found[version]))
        for model, version in (("model", "model_version"), ("baseline_model", "baseline_version"))
    )
    yield Text(printable(f"== {new} against {old}: {found['headline'].lower()} =="), "bold cyan")
    yield Text(f"{printable(found['summary'])}\n{found['basis']}")
    header = [old, new, "difference", "95% bounds"]
    yield table(["", *header], (line(metric, found[metric]) for metric in found["metrics"]))
    if only := found["only"]:
        yield table(
            ["only by", old, new],
            ([kind.replace("_", " "), *map(count_text, by.values())] for kind, by in only.items()),
        )
    if worse := (found["worse_segments"] or [])[:MOST_ROWS]:
        rows = (line(f"{w['metric']}, {w['segment']} {w['value']}", w) for w in worse)
        yield table(["worse in", *header], rows)
