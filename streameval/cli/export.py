"""`streameval export`, and the options that the file commands share with it."""

from pathlib import Path
from typing import Annotated

import typer

from streameval.cli.options import ConfigOption, load_as_service
from streameval.errors import ConfigError

FromOption = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="TIME", help="Only predictions from then on, with all their labels."
    ),
]
ToOption = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="Only predictions before then.")
]
StepOption = Annotated[
    str | None,
    typer.Option(
        "--step",
        metavar="STEP",
        help="Of the exported rows: hour, day, week or month, in UTC.",
        show_default="day",
    ),
]
ByOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="Export rows for each version, class or segment value. Repeatable."
    ),
]
ExportOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write the timeline, as .csv or .parquet."),
]


def export(
    config: ConfigOption,
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="The table to write, as .csv or .parquet.")
    ],
    evaluation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed if there are several.")
    ] = None,
    step: StepOption = None,
    by: ByOption = None,
    start: FromOption = None,
    end: ToOption = None,
) -> None:
    """Write an evaluation's timeline as a table. Safe while the service runs."""
    from streameval.engine.past.formats import writer_for
    from streameval.engine.past.saved import saved_past
    from streameval.engine.past.table import TableRequest, timeline_table
    from streameval.replay.periods import write_table
    from streameval.state.directory import saved_folder

    writer_for(output, "--output")
    loaded = load_as_service(config).config
    names = [*loaded.evaluations]
    name = names[0] if evaluation is None and len(names) == 1 else evaluation
    if name is None or name not in names:
        lacking = "give --evaluation" if name is None else f"no evaluation {name!r}"
        raise ConfigError(f"{lacking}; choose from {', '.join(names)}")
    folder = saved_folder(loaded.state_dir, name, named=loaded.state_dir)
    request = TableRequest(step, by or (), start, end, prefix="--")
    table = timeline_table(saved_past(loaded, name, folder), request)
    print(write_table(table, request, output))
