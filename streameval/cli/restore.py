"""`streameval restore`."""

from pathlib import Path
from typing import Annotated

import typer

from streameval.cli.options import ConfigOption, OnlyOption, load_as_service
from streameval.errors import StateError


def restore(
    config: ConfigOption,
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `backup` wrote.")],
    evaluation: OnlyOption = None,
) -> None:
    """Bring back each evaluation of a backup that has no state. Stop the service first.

    With --evaluation, it is enough that the service does not run those.
    """
    from streameval.state.archive import restore_from

    state_dir = load_as_service(config).config.state_dir
    outcome = restore_from(archive, state_dir, only=evaluation or ())
    if outcome.done:
        print(f"Restored {', '.join(outcome.done)} in {state_dir}.")
    if outcome.kept:
        print(f"Left {', '.join(outcome.kept)} unchanged. To replace a state, `reset` it first.")
    if failures := [f"{name} was not restored: {error}" for name, error in outcome.damaged.items()]:
        raise StateError("\n".join(failures))
