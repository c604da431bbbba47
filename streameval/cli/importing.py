"""`streameval import`."""

import sys
from typing import Annotated

import typer

from streameval.cli.options import ConfigOption, check_runnable, load_as_service
from streameval.cli.replay import FilesArgument, KcatOption, topic_files
from streameval.errors import StreamevalError


def import_(
    config: ConfigOption,
    files: FilesArgument = None,
    kcat: KcatOption = None,
    evaluation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Import into this one, which a running service pauses meanwhile. Repeatable.",
            show_default="all that read the topics",
        ),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column that stands in for Kafka's timestamp."),
    ] = None,
    once: Annotated[
        bool,
        typer.Option(
            "--once", help="Do nothing if files of these names were imported with --once before."
        ),
    ] = False,
) -> None:
    """Put files of past events into the state, as if they had been read live."""
    from streameval.replay.importing import ImportOptions, import_history
    from streameval.replay.output import progress_bar
    from streameval.sources.files.messages import printable

    options = ImportOptions(topic_files(files, kcat), kcat, evaluation or (), time, once)
    settings = load_as_service(config, check_runnable).config
    with progress_bar() as on_progress:
        imported = import_history(settings, options, on_progress)
    print(*map(printable, imported.summaries), sep="\n", flush=True)
    for note in imported.notes:
        print(f"streameval: {printable(note)}", file=sys.stderr)
    if not imported.has_events:
        raise StreamevalError("found no usable event, so nothing was changed")
