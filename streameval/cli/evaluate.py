"""`streameval evaluate`."""

from typing import Annotated, Any, Literal

import typer

from streameval.cli.export import ByOption, ExportOption, FromOption, StepOption, ToOption
from streameval.cli.replay import FormatOption, GateOption, HtmlOption


def _column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


def evaluate(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="CSV, TSV, JSON Lines or Parquet, gzipped or not; a folder of parts; - for stdin.",
        ),
    ],
    label: Annotated[
        str, _column("The true class. For multilabel, also a 0/1 column for each class: A,B,C.")
    ],
    score: Annotated[
        list[str] | None,
        _column(
            "The score of the positive class. COL[1] is a list's item. "
            "Repeat it to compare each further column with the first."
        ),
    ] = None,
    decision: Annotated[
        list[str] | None,
        _column(
            "What was done, in place of a threshold, or the predicted class. "
            "Repeat it to compare models."
        ),
    ] = None,
    task: Annotated[
        Literal["binary", "multiclass", "multilabel"],
        typer.Option(help="Whether a row is one of two classes, one of several, or any number."),
    ] = "binary",
    scores: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,C",
            help="A score column for each class, named after it, or one of lists or objects. "
            "Repeat it to compare models.",
        ),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,C",
            help="The classes, in the order of --scores.",
            show_default="from the columns or the rows",
        ),
    ] = None,
    amount: Annotated[str | None, _column("What each case is worth, as in money.")] = None,
    weight: Annotated[str | None, _column("How many cases each row stands for.")] = None,
    entity: Annotated[
        str | None, _column("Whom each row is about, such as a user, whose outcomes go together.")
    ] = None,
    segment: Annotated[list[str] | None, _column("A column to slice by. Repeatable.")] = None,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Search every other column for the slices that do worst."),
    ] = False,
    model: Annotated[str | None, _column("The model's name. Each gets its own results.")] = None,
    model_version: Annotated[str | None, _column("The model's version. Likewise.")] = None,
    time: Annotated[str | None, _column("The time of each row, for charts and windows.")] = None,
    time_unit: Annotated[
        Literal["d", "s", "ms", "us", "ns"] | None,
        typer.Option(help="The unit of numeric times.", show_default="by their size"),
    ] = None,
    window: Annotated[
        list[str] | None,
        typer.Option(metavar="DURATION", help="Also report the last 7d, say. Repeatable."),
    ] = None,
    positive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help="A label of the positive class. Repeatable.",
            show_default="1, true, yes",
        ),
    ] = None,
    negative: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help="A label of the negative class. Repeatable.",
            show_default="0, false, no; with --positive, any other",
        ),
    ] = None,
    flagged: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE", help="A decision that flags. Repeatable.", show_default="1, true, yes"
        ),
    ] = None,
    passed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help="A decision that lets pass. Repeatable.",
            show_default="0, false, no; with --flagged, any other",
        ),
    ] = None,
    threshold: Annotated[
        list[float] | None,
        typer.Option(
            metavar="NUMBER",
            help="Replaces the default thresholds. Repeatable; the first is the one in production.",
        ),
    ] = None,
    positive_when: Annotated[
        Literal[">", ">="], typer.Option(help="How a positive score compares with a threshold.")
    ] = ">",
    score_range: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="The valid scores. Rows with others are rejected.",
            show_default="fitted to the scores",
        ),
    ] = None,
    min_recall: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="A recall target. Finds the best threshold for it."),
    ] = None,
    min_precision: Annotated[
        float | None, typer.Option(metavar="SHARE", help="A precision target. Likewise.")
    ] = None,
    cost_fp: Annotated[
        str | None,
        typer.Option(
            metavar="COST", help="Of a false positive, or `amount`. Finds the cheapest threshold."
        ),
    ] = None,
    cost_fn: Annotated[
        str | None, typer.Option(metavar="COST", help="Of a false negative. Give both.")
    ] = None,
    model_threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=NUMBER", help="One model's own threshold. Repeatable."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL[@VERSION]",
            help="What the other models are compared with.",
            show_default="the first column, or the longest-serving",
        ),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The loss that is still no worse.", show_default="0.01"),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="What to compare: recall, precision, f1 or accuracy. Repeatable.",
            show_default="recall, precision",
        ),
    ] = None,
    output_format: FormatOption = "table",
    html: HtmlOption = None,
    start: FromOption = None,
    end: ToOption = None,
    export: ExportOption = None,
    step: StepOption = None,
    by: ByOption = None,
    gate: GateOption = False,
) -> None:
    """Evaluate one table of scores and labels, with no configuration."""
    from streameval.replay.options import EvaluateOptions, listed_names
    from streameval.replay.output import check_html_target, progress_bar, publish, publish_gate
    from streameval.replay.periods import PeriodOptions
    from streameval.replay.table import evaluate_files

    check_html_target(html, files)
    period = PeriodOptions(start, end, export, step, by or ())
    period.check(files, output_format, gate=gate)
    options = EvaluateOptions(
        scores=score or (),
        label=label,
        decisions=decision or (),
        task=task,
        class_scores=scores or (),
        classes=listed_names(classes),
        amount=amount,
        flagged=flagged or (),
        passed=passed or (),
        weight=weight,
        entity=entity,
        time=time,
        model=model,
        version=model_version,
        segments=segment or (),
        explain=explain,
        positive=positive or (),
        negative=negative or (),
        thresholds=threshold or (),
        positive_when=positive_when,
        score_range=score_range,
        time_unit=time_unit,
        windows=window or (),
        min_recall=min_recall,
        min_precision=min_precision,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        model_thresholds=model_threshold or (),
        baseline=baseline,
        margin=margin,
        metrics=metric or (),
    )
    with progress_bar() as on_progress:
        result = evaluate_files(files, options, on_progress)
    publish(result, output_format, html, period)
    if gate:
        raise typer.Exit(publish_gate(result))
