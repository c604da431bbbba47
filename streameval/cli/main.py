"""The `streameval` command."""

import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from streameval import __version__
from streameval.cli.backup import backup
from streameval.cli.check import check
from streameval.cli.demo import demo
from streameval.cli.evaluate import evaluate
from streameval.cli.export import export
from streameval.cli.flink_sql import flink_sql
from streameval.cli.importing import import_
from streameval.cli.init import init
from streameval.cli.replay import replay
from streameval.cli.reset import reset
from streameval.cli.restore import restore
from streameval.cli.run import run
from streameval.errors import StreamevalError


class _Command(TyperCommand):
    """Refuses a repeated option that takes one value, of which Click would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=[*args])
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{max(option.opts, key=len)} takes one value, but is given {times} times")
        return super().parse_args(ctx, args)


# Typer's rich help shows each flag as if it took a value, and takes [1] for markup.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (
    demo,
    init,
    run,
    check,
    replay,
    evaluate,
    flink_sql,
    import_,
    export,
    backup,
    restore,
    reset,
)
for command in _COMMANDS:
    name = command.__name__.strip("_").replace("_", "-")
    app.command(name, cls=_Command, short_help=(command.__doc__ or "").partition("\n\n")[0])(
        command
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"streameval {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Live precision, recall and F-scores for production classifiers."""


def main() -> None:
    try:
        app()
    except StreamevalError as error:
        print(f"streameval: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
