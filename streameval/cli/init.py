"""`streameval init`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def init(
    predictions: Annotated[str, typer.Option(metavar="TOPIC", help="Where the scores are.")],
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="TOPIC", help="Where the true classes are. Leave out if the scores have them."
        ),
    ] = None,
    bootstrap_servers: Annotated[
        str | None, typer.Option(metavar="ADDR", help="Kafka's brokers, as host:port.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            "--config",
            "-c",
            metavar="FILE",
            help="Take the `kafka` and `schema_registry` sections from it.",
        ),
    ] = None,
    sample: Annotated[
        int,
        typer.Option(metavar="N", min=1, max=20_000, help="How many records of each to read."),
    ] = 3000,
) -> None:
    """Print a configuration for your topics, made from a sample of their records."""
    from streameval.diagnosis.connection import config_of, written_sections
    from streameval.diagnosis.discovery.choice import Basis
    from streameval.diagnosis.setting_up import Topic, propose
    from streameval.errors import StreamevalError
    from streameval.sources.files.messages import printable
    from streameval.sources.kafka import earlier_records, sample_records

    sections = written_sections(config, bootstrap_servers)
    settings = config_of(sections)
    # Labels go first, so that no sampled label is newer than the sample of predictions.
    topics = {
        name: Topic(settings, name, sample_records(settings.kafka, name, sample))
        for name in dict.fromkeys([labels or predictions, predictions])
    }
    earlier = partial(earlier_records, settings.kafka, topics[predictions].batches)
    proposal = propose(sections, topics[predictions], topics[labels] if labels else None, earlier)

    typer.echo(proposal.text.encode(), nl=False)
    notes = [*proposal.notes]
    if guesses := proposal.keys(Basis.GUESS):
        notes.append(f"These are guesses, so check them: {', '.join(guesses)}.")
    for note in notes:
        typer.echo(printable(note), err=True)
    if missing := proposal.keys(Basis.MISSING):
        raise StreamevalError(f"the sample does not show {', '.join(missing)}; fill in each")
