"""`--format table`. Everything is printed as `Text`, so that no name is taken for markup."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from streameval.config.values import instant_text
from streameval.core.advice import number_text
from streameval.core.confusion import FN, Confusion
from streameval.core.tally import COUNT
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Span
from streameval.engine.problems import problems_of
from streameval.engine.report import Report
from streameval.engine.view import View, views
from streameval.replay.causes import causes_of
from streameval.replay.class_tables import class_paragraphs
from streameval.replay.comparison_tables import comparison_paragraphs
from streameval.replay.formatting import (
    MOST_ROWS,
    bounds_text,
    count_text,
    ratio_text,
    shown_beta,
    table,
)
from streameval.replay.periods import periods_of
from streameval.replay.segments import shortfall
from streameval.serving.catalogue.scores import SCORES
from streameval.serving.checks import unjudged_periods
from streameval.serving.incidents import describe_incidents
from streameval.serving.page.provenance import Provenance, all_first, no_times_note
from streameval.sources.files.messages import printable

_TITLES = {"roc_auc": "ROC AUC", "brier_score": "Brier score"}


def paragraphs(report: Report, provenance: Provenance) -> Iterator[RenderableType]:
    yield _overview(report)
    yield from (Text(printable(target.message), "bold") for target in provenance.targets(report))
    if problems := ", ".join(problem.name for problem in problems_of(report)):
        yield Text(f"The data has problems, which the notes explain: {problems}", "yellow")
    if unjudged := [*map(printable, unjudged_periods(report))]:
        yield Text("\n".join(unjudged), "yellow")
    yield from _incidents(report, provenance.chosen)
    if provenance.chosen:
        yield from _periods(report, provenance.chosen)
        return
    now, windows = report.watermark, all_first(report.settings.windows)
    # With no times, every window holds the same.
    shown = windows[:1] if now is None else windows
    chosen = (view for view in views(report) if view.window in shown)
    for view in sorted(chosen, key=lambda view: (view.window != shown[0], view.subject.name)):
        names = [f"model {view.model}"] if report.settings.predictions.model else []
        names += [f"version {view.version}"] if view.version else []
        names += [] if now is None else [f"window {view.window}"]
        if names:
            yield Text(printable(f"== {', '.join(names)} =="), "bold cyan")
        if view.by_class.outcomes[COUNT]:
            yield from _view(view) if view.is_binary else class_paragraphs(view)
            if report.lengths[view.window] is None:
                yield from _causes(view, None)
        else:
            yield Text(f"No outcomes; {count_text(view.predictions)} predictions made.")
    yield from comparison_paragraphs(report)


def _periods(report: Report, span: Span) -> Iterator[RenderableType]:
    periods = [*periods_of(report, span)]
    if not periods:
        yield Text(f"No prediction was made from {span}.")
    for period in periods:
        names = [f"model {period.model}"] if report.settings.predictions.model else []
        names += [f"version {period.version}"] if period.version else []
        yield Text(printable(f"== {', '.join([*names, str(span)])} =="), "bold cyan")
        matured, is_settled = period.ripe
        if not is_settled:
            words = f"Not final: about {matured:.0%} of this period's labels should have come."
            yield Text(words, "yellow")
        if period.by_class.outcomes[COUNT]:
            yield from _view(period) if period.is_binary else class_paragraphs(period)
            yield from _causes(period, span)
        else:
            yield Text("No outcomes.")


def _overview(report: Report) -> Text:
    now, joined = report.watermark, report.settings.labels is None
    facts = []
    for name, totals in report.streams.items():
        rejected = sum(totals.rejected.values())
        extras = {"duplicate": totals.duplicates, "rejected": rejected}
        if name == "labels":
            windows = map(report.labels, report.settings.windows)
            extras["corrected"] = report.corrected_labels
            extras["unmatched"] = int(max(unmatched for _, unmatched in windows))
        elif now is not None:
            extras["waiting for a label"] = int(report.pending_predictions)
        details = ", ".join(f"{count:,} {what}" for what, count in extras.items() if count)
        # A row with several score columns is several events.
        is_row = joined and not (report.settings.predictions.model or "").startswith("`")
        noun = ("rows" if is_row else name).removesuffix("s" * (totals.events == 1))
        facts.append(f"{totals.events:,} {noun}" + (f" ({details})" if details else ""))
    if now is not None:
        facts.append(f"as of {instant_text(now)}")
    elif note := no_times_note(report):
        facts.append(note)
    if report.settings.weighted:
        facts.append("counts are weighted")
    return Text.assemble((printable(report.name), "bold"), ": ", "; ".join(facts))


def _incidents(report: Report, span: Span | None) -> Iterator[Text]:
    incidents = [
        each
        for each in report.verdicts.incidents
        if span is None or span.overlaps(each.since, each.until or each.resolved_at or span.end)
    ]
    if not incidents:
        return
    yield Text("== incidents ==", "bold cyan")
    for each in describe_incidents(report, incidents[-MOST_ROWS:], instant_text):
        standing = "disproved" if each["ending"] == "disproved" else each["severity"]
        line = Text.assemble((standing, "bold"), ": ", printable(each["message"]))
        if each["since"]:
            end = f"resolved {each['resolved_at']}" if each["resolved_at"] else "still open"
            until = f", until {each['until']}" if each["until"] else ""
            line.append(f"\n  since {each['since']}{until}, detected {each['detected_at']}, {end}")
        if each["explanation"]:
            line.append(f"\n  {printable(each['explanation'])}")
        yield line
    if len(incidents) > MOST_ROWS:
        yield Text(f"The last {MOST_ROWS} of {len(incidents):,}; --format json has all.")


def _causes(of: View | Period, span: Span | None) -> Iterator[Text]:
    found = causes_of(of.report, of.subject.name, span)
    for rate, explanation in found.get("explanations", {}).items():
        lines = [cause["message"] for cause in found["causes"] if cause["rate"] == rate]
        title = f"Where {rate} {'fell' if span else 'is weak'}"
        body = "".join(f"\n  {printable(line)}" for line in lines or [explanation])
        yield Text.assemble((title, "bold"), body)


def _view(view: View | Period) -> Iterator[RenderableType]:
    matrix, betas = view.production, view.settings.betas
    cells = {name: count_text(weight) for name, weight in matrix.cells.items()}
    rule = at = "as decided"
    if isinstance(view, Period) and len(view.thresholds) > 1:
        rule = at = "in production"
    elif view.threshold is not None:
        threshold = number_text(view.threshold)
        rule, at = f"score {view.settings.positive_when} {threshold}", f"at {threshold}"
    yield table(
        [rule, "predicted positive", "predicted negative"],
        [
            ["actually positive", f"{cells['tp']} TP", f"{cells['fn']} FN"],
            ["actually negative", f"{cells['fp']} FP", f"{cells['tn']} TN"],
        ],
    )
    yield table(
        [at, "value", "95% bounds"],
        [
            ["precision", ratio_text(matrix.precision), bounds_text(*matrix.precision_bounds)],
            ["recall", ratio_text(matrix.recall), bounds_text(*matrix.recall_bounds)],
            *([f"F{number_text(beta)}", ratio_text(matrix.f_score(beta))] for beta in betas),
            ["specificity", ratio_text(matrix.specificity)],
            ["accuracy", ratio_text(matrix.accuracy)],
            *_money_rows(view),
        ],
    )
    if isinstance(view, View) and view.has_scores:
        yield from _score_tables(view)
    for name, (values, by_value) in view.segments.items():
        matrices = by_value.pooled
        if len(values) <= MOST_ROWS:
            yield _matrices(name, values, matrices, betas)
            continue
        worst = np.argsort(-shortfall(matrices, matrix), kind="stable")[:MOST_ROWS]
        worst_matrices = Confusion(matrices.sums[..., worst])
        yield _matrices(name, [values[i] for i in worst], worst_matrices, betas)
        yield Text(f"The worst {MOST_ROWS} of {len(values):,} values; --format json has all.")


def _money_rows(view: View | Period) -> Iterator[Sequence[str]]:
    if matrix := view.by_amount:
        yield (
            "precision by amount",
            ratio_text(matrix.precision),
            bounds_text(*matrix.precision_bounds),
        )
        yield "recall by amount", ratio_text(matrix.recall), bounds_text(*matrix.recall_bounds)
        yield "amount missed", count_text(matrix.weight(FN))
        if view.without_amount:
            yield "outcomes with no amount", count_text(view.without_amount)
    if view.cost is not None:
        yield "cost of the errors", count_text(view.cost)
        if isinstance(view, View) and (least := view.scores.least_cost) is not None:
            yield "at the cheapest threshold", count_text(least)


def _score_tables(view: View) -> Iterator[RenderableType]:
    betas = view.settings.betas
    thresholds = [number_text(t) + " *" * (t == view.threshold) for t in view.scores.thresholds]
    yield _matrices("threshold", thresholds, view.scores.by_threshold, betas)
    yield table(
        ["best for", "threshold", "precision", "recall"],
        (
            [
                objective if objective.isalpha() or "_" in objective else objective.upper(),
                "-" if math.isnan(best.threshold) else number_text(best.threshold),
                ratio_text(best.precision),
                ratio_text(best.recall),
            ]
            for objective, best in view.scores.advice.items()
        ),
    )
    yield table(
        ["at any threshold", "value"],
        (
            [_TITLES.get(name, name.replace("_", " ")), ratio_text(value)]
            for name, value in SCORES.numbers(view).items()
        ),
    )


def _matrices(
    title: str, names: Sequence[str], matrices: Confusion, betas: Sequence[float]
) -> Table:
    beta = shown_beta(betas)
    ratios = [matrices.precision, matrices.recall, matrices.f_score(beta)]
    counts = matrices.cells
    return table(
        [title, *map(str.upper, counts), "precision", "recall", f"F{number_text(beta)}"],
        (
            [
                name,
                *(count_text(c[i]) for c in counts.values()),
                *(ratio_text(r[i]) for r in ratios),
            ]
            for i, name in enumerate(names)
        ),
    )
