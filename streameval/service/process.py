"""The service from start to stop."""

import gc
import logging
import signal
from collections.abc import Sequence
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from streameval import __version__
from streameval.config.root import Config
from streameval.engine.report import Report
from streameval.errors import StreamevalError
from streameval.service.allocator import tune_allocator
from streameval.service.loop import OpenSource
from streameval.service.open_files import file_shortage, raise_file_limit
from streameval.service.reloading import ConfigFiles, removed_states
from streameval.service.supervisor import Supervisor
from streameval.service.worker import Feeds
from streameval.serving.access import exposed_ids_warning
from streameval.serving.app import create_app
from streameval.serving.server import listening
from streameval.sources.protocol import Bookmark, Source
from streameval.state.claims import Claims
from streameval.state.directory import locked, unused_folders

logger = logging.getLogger(__name__)

# Less than the 30 s that Kubernetes allows. Cutting a commit short loses nothing.
_STOP_TIMEOUT_S = 20
_TICK_S = 0.5
# More than the records of one read from a client, which then die before any collection sees them.
_YOUNG_OBJECTS = 30_000


def serve_kafka(config: Config, files: ConfigFiles | None = None) -> None:
    """`serve`, on the configured Kafka."""
    from streameval.sources.kafka import Cluster, OffsetPublisher

    cluster = Cluster(config.kafka)

    def opener(current: Config) -> OpenSource:
        def open_topics(
            evaluation: str, topics: Sequence[str], bookmark: Bookmark | None, **columns: bool
        ) -> Source:
            kafka = current.kafka_of(evaluation)
            if current.evaluations[evaluation].flink is not None:
                # `start_from` is then the job's. Its counts are needed whole.
                kafka = kafka.model_copy(update={"start_from": "earliest"})
            return cluster.open_source(kafka, topics, bookmark, **columns)

        return open_topics

    def publish_offsets(report: Report) -> None:
        if report.source and report.source.problem is None:
            positions = {partition: at.position for partition, at in report.source.progress.items()}
            publisher.publish(report.name, positions)

    with closing(OffsetPublisher(config.kafka)) as publisher:
        serve(config, Feeds(opener, publish_offsets, publisher.forget), files)


def serve(config: Config, feeds: Feeds, files: ConfigFiles | None = None) -> None:
    """Runs the evaluations and the HTTP server, and reloads `files` if there are any.

    Blocks the main thread until SIGTERM or SIGINT. Raises once every evaluation has a fault.
    """
    gc.set_threshold(_YOUNG_OBJECTS)
    tune_allocator()
    raise_file_limit()
    signals = _signals(signal.SIGTERM, signal.SIGINT, *([signal.SIGHUP] if files else []))
    with locked(config.state_dir), closing(Claims(config.state_dir)) as claims:
        supervisor = Supervisor(feeds, claims)
        try:
            with listening(create_app(supervisor, config.http), config.http) as url:
                logger.info(
                    "streameval %s: the page is at %s/ and metrics at %s/metrics",
                    *(__version__, url, url),
                )
                _mention_what_does_not_run(config, files)
                _apply(supervisor, config, files)
                _supervise(supervisor, signals, files)
        finally:
            supervisor.stop(_STOP_TIMEOUT_S)
    logger.info("stopped")


def _signals(*numbers: signal.Signals) -> SimpleQueue[int]:
    """A queue of these signals. Unlike an event, it takes no lock that a handler could wait on."""
    received = SimpleQueue[int]()
    for number in numbers:
        signal.signal(number, lambda number, _: received.put(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    return received


def _supervise(
    supervisor: Supervisor, signals: SimpleQueue[int], files: ConfigFiles | None
) -> None:
    was_short = False
    while True:
        received = None
        with suppress(Empty):
            received = signals.get(timeout=_TICK_S)
        if received in (signal.SIGTERM, signal.SIGINT):
            return
        if files and (received == signal.SIGHUP or files.has_changed()):
            _reload(supervisor, files)
        supervisor.tend()
        # To the Kafka clients, a socket that cannot be opened looks like a broker that is down.
        if (shortage := file_shortage()) and not was_short:
            logger.warning("%s", shortage)
        was_short = bool(shortage)


def _reload(supervisor: Supervisor, files: ConfigFiles) -> None:
    """Logs one record, whatever comes of it."""
    try:
        files.reload()
    except StreamevalError as error:
        supervisor.config_status = files.status()
        logger.error("reload refused, so nothing changed: %s", error)
        return
    gc.collect()  # What earlier reloads ended is old, and could wait long for a full collection.
    changes = _apply(supervisor, files.running.config, files)
    told = "; ".join(f"{how} {', '.join(names)}" for how, names in changes.items())
    refusals = "\n".join(map(files.running.explanation, files.running.refused))
    if not refusals:
        logger.info("reloaded: %s", told or "nothing changed")
    elif told:
        logger.error("reloaded: %s; refused: %s", told, refusals)
    else:
        logger.error("reload refused, so nothing changed: %s", refusals)


def _apply(
    supervisor: Supervisor, config: Config, files: ConfigFiles | None
) -> dict[str, list[str]]:
    """Puts a configuration into effect, and gives the names of the evaluations that it changes."""
    if warning := exposed_ids_warning(config):
        logger.warning("%s", warning)
    if files:
        files.remember()
        supervisor.config_status = files.status()
        supervisor.abandon(removed_states(files.running))
    return supervisor.apply(config)


def _mention_what_does_not_run(config: Config, files: ConfigFiles | None) -> None:
    if files:
        for file in files.running.refused:
            logger.error("%s", files.running.explanation(file))
    for folder in unused_folders(config.state_dir, config.evaluations):
        logger.warning("no evaluation uses %s; it is kept until `streameval reset`", folder)
