"""`streameval reset`."""

from typing import Annotated

import typer

from streameval.cli.options import ConfigOption, load_as_service


def reset(
    config: ConfigOption,
    evaluation: Annotated[str, typer.Argument(help="Its name. It need not be in the file.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Drop one evaluation's events, counts and offsets for good. It must not be running."""
    from streameval.state.claims import STOP_IT, taking
    from streameval.state.directory import remove, saved_folder

    state_dir = load_as_service(config).config.state_dir
    folder = saved_folder(state_dir, evaluation, named=state_dir)
    with taking(state_dir, [evaluation], STOP_IT):
        if not yes:
            typer.confirm(f"Kafka may no longer have the events in {folder}. Drop it?", abort=True)
        remove(folder)
    print(f"Dropped {evaluation}. It will start again from its `start_from`.")
