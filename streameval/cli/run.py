"""`streameval run`."""

import logging
import signal
from typing import Annotated, Literal

import typer

from streameval.cli.options import ConfigOption, LogLevel, check_runnable, start_logging
from streameval.errors import StreamevalError

logger = logging.getLogger(__name__)


def run(
    config: ConfigOption,
    watch: Annotated[
        bool, typer.Option("--watch", help="Reload when the configuration changes, as on SIGHUP.")
    ] = False,
    log_level: LogLevel = "info",
    log_format: Annotated[
        Literal["text", "json"], typer.Option(help="With json, one object a line.")
    ] = "text",
) -> None:
    """Read Kafka, and serve the metrics and the page."""
    # A reload that comes during the start waits until the service can take it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from streameval.service.logs import log_as_json
    from streameval.service.process import serve_kafka
    from streameval.service.reloading import ConfigFiles

    start_logging(log_level)
    if log_format == "json":
        log_as_json()
    try:
        files = ConfigFiles(config, check_runnable, watch=watch)
        serve_kafka(files.running.config, files)
    except StreamevalError as error:
        if log_format == "text":
            raise
        logger.error("%s", error)
        raise typer.Exit(error.exit_status) from None
