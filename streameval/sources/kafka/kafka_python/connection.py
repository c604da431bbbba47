"""Opens kafka-python's clients so that they leak nothing, create nothing and say why they fail."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from kafka.errors import KafkaConfigurationError, KafkaError

from streameval.config.kafka import Kafka
from streameval.errors import ConfigError, UnavailableError
from streameval.sources.kafka.kafka_python.internals import network_thread, open_network
from streameval.sources.kafka.kafka_python.settings import settings_of
from streameval.sources.kafka.messages import failure, telling


class _Causes(logging.Handler):
    """The errors in kafka-python's log. It raises a wrong password or certificate as a timeout."""

    def __init__(self) -> None:
        super().__init__()
        self.by_thread: WeakKeyDictionary[threading.Thread, str] = WeakKeyDictionary()

    def emit(self, record: logging.LogRecord) -> None:
        thread = threading.current_thread()
        for argument in record.args or ():
            if isinstance(argument, Exception):
                earlier = self.by_thread.get(thread, "")
                self.by_thread[thread] = max(str(argument), earlier, key=telling)


_CAUSES = _Causes()


def connect(kind: Any, kafka: Kafka, **more: object) -> Any:
    """A connected `KafkaConsumer`, `KafkaAdminClient` or `KafkaProducer`."""
    _take_over_logging()
    settings = {k: v for k, v in settings_of(kafka).items() if k in kind.DEFAULT_CONFIG} | more
    opened: list[Any] = []

    def network(**config: Any) -> Any:
        opened.append(open_network(**config))
        return opened[0]

    try:
        return kind(**settings, kafka_client=network)
    except (KafkaError, OSError, ValueError) as error:
        if not opened or isinstance(error, KafkaConfigurationError):
            raise ConfigError(kafka.without_secrets(f"kafka.client_settings: {error}")) from None
        thread = network_thread(opened[0])
        cause = thread and _CAUSES.by_thread.get(thread)
        opened[0].close()  # A failed constructor leaves its thread running.
        raise UnavailableError(failure(kafka, f"cannot connect: {cause or error}")) from None


@contextmanager
def unavailable_on_error(kafka: Kafka) -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise UnavailableError(failure(kafka, error)) from None


def _take_over_logging() -> None:
    # It logs every retry as an error, and at the debug level its settings, password included.
    logger = logging.getLogger("kafka")
    logger.setLevel(logging.WARNING)
    logger.propagate = False
    logger.addHandler(_CAUSES)
