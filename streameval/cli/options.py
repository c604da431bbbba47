"""What several commands share."""

import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from streameval.config.fallback import Salvage
    from streameval.config.loading import Check
    from streameval.config.root import Config

ConfigOption = Annotated[
    Path,
    typer.Option(
        "--config", "-c", metavar="FILE", help="The YAML configuration, or a folder of them."
    ),
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option("--evaluation", metavar="NAME", help="Only this evaluation. Repeatable."),
]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], typer.Option(help="How much to log.")
]


def check_runnable(config: "Config") -> None:
    """Raises `ConfigError` unless the paths compile and the Kafka client can be set up."""
    from streameval.decoding.decoder import Decoder
    from streameval.decoding.plan import StreamSpec
    from streameval.sources.kafka import client_for

    client_for(config.kafka)
    for name, evaluation in config.evaluations.items():
        for stream in evaluation.streams:
            Decoder(StreamSpec.of(config, name, stream))


def load_checked(path: Path) -> "Config":
    """The configuration, if every file of it can run."""
    from streameval.config.loading import load_config

    return load_config(path, check_runnable)


def load_as_service(path: Path, check: "Check" = lambda config: None) -> "Salvage":
    """For commands on the service's state, which another team's wrong file must not stop."""
    from streameval.service.reloading import load_for_start

    loaded = load_for_start(path, check)
    for file in loaded.refused:
        print(f"streameval: {loaded.explanation(file)}", file=sys.stderr)
    return loaded


def start_logging(level: str = "info") -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%FT%TZ")
    # Only our own logger: at lower levels the clients log requests, which can hold secrets.
    logging.getLogger("streameval").setLevel(level.upper())
