"""`streameval replay`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from streameval.cli.export import ByOption, ExportOption, FromOption, StepOption, ToOption
from streameval.cli.options import ConfigOption, load_checked
from streameval.errors import ConfigError

FilesArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="TOPIC=FILE",
        help="A topic's values: CSV, TSV, JSON Lines or Parquet, or a folder of parts.",
    ),
]
KcatOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A `kcat -J` dump, in place of the files; - for stdin."),
]
FormatOption = Annotated[
    Literal["table", "json", "prometheus"], typer.Option("--format", help="What to print.")
]
HtmlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the page, as one file.")
]
GateOption = Annotated[
    bool,
    typer.Option(
        "--gate",
        help="Exit 3 if a check fails or a model is worse than the baseline, 4 if undecided.",
    ),
]


def replay(
    config: ConfigOption,
    files: FilesArgument = None,
    kcat: KcatOption = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="The instant to report, as RFC 3339 or an epoch number.",
            show_default="the latest event",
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
    """Run a configuration over files, in place of Kafka."""
    from streameval.replay.output import check_html_target, progress_bar, publish, publish_gate
    from streameval.replay.periods import PeriodOptions
    from streameval.replay.topics import replay_dump, replay_files

    sources = topic_files(files, kcat)
    instant = None if at is None else _instant(at)
    inputs: list[str | Path] = [config, *([kcat] if kcat else [file for _, file in sources])]
    check_html_target(html, inputs)
    period = PeriodOptions(start, end, export, step, by or ())
    period.check(inputs, output_format, gate=gate)
    settings = load_checked(config)
    with progress_bar() as on_progress:
        if kcat is None:
            result = replay_files(settings, sources, instant, on_progress)
        else:
            result = replay_dump(settings, kcat, instant, on_progress)
    publish(result, output_format, html, period)
    if gate:
        raise typer.Exit(publish_gate(result))


def topic_files(files: list[str] | None, kcat: str | None) -> list[tuple[str, str]]:
    """The topic and the file name of each argument. With a dump there are none."""
    if bool(files) == (kcat is not None):
        raise ConfigError("give either TOPIC=FILE for each topic, or --kcat FILE")
    return [_source(argument) for argument in files or ()]


def _source(argument: str) -> tuple[str, str]:
    topic, _, file = argument.partition("=")
    if not (topic and file):
        raise ConfigError(f"{argument!r} is not TOPIC=FILE, as in labels=labels.csv")
    # Not every shell expands a `~` that follows `=`.
    return topic, str(Path.home() / file[2:]) if file.startswith("~/") else file


def _instant(text: str) -> int:
    from streameval.decoding.times import parse_time

    try:
        return parse_time(text)
    except ValueError as error:
        raise ConfigError(f"--at {text!r} {error}") from None
