"""`streameval backup`."""

from pathlib import Path
from typing import Annotated

import typer

from streameval.cli.options import ConfigOption, OnlyOption, load_as_service
from streameval.errors import StateError


def backup(
    config: ConfigOption,
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="The tar file to write.")],
    evaluation: OnlyOption = None,
) -> None:
    """Save the last commit of every evaluation. Safe while the service runs."""
    from streameval.service.reloading import removed_states
    from streameval.state.archive import back_up

    loaded = load_as_service(config)
    outcome = back_up(
        loaded.config.state_dir, archive, only=evaluation or (), without_ids=removed_states(loaded)
    )
    if outcome.done:
        print(f"Saved {', '.join(outcome.done)} in {archive} ({archive.stat().st_size:,} bytes).")
    if outcome.kept:
        print(f"It keeps the earlier backup of {', '.join(outcome.kept)}.")
    if failures := [f"{name} was not saved: {error}" for name, error in outcome.damaged.items()]:
        raise StateError("\n".join(failures))
