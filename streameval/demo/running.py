"""The service on the demo's stream, with a state that lasts as long as the process."""

import logging
import secrets
import tempfile
from contextlib import closing

from streameval.config.loading import parse_config
from streameval.config.root import Config
from streameval.demo.feed import Feed
from streameval.demo.stream import DIGITS, FAULT_START_S, HISTORY_S, LABELS, PREDICTIONS, READINGS
from streameval.service.process import serve, serve_kafka
from streameval.service.worker import Feeds
from streameval.sources.memory import MemorySource

logger = logging.getLogger(__name__)


def run_demo(listen: str, bootstrap_servers: str | None) -> None:
    run = secrets.token_hex(4)
    with tempfile.TemporaryDirectory(prefix="streameval-demo-") as state_dir:
        config = demo_config(listen, bootstrap_servers, state_dir, run)
        logger.info("demo: two models screen tumours; one gets a fault in %d s", FAULT_START_S)
        (_in_process if bootstrap_servers is None else _through_kafka)(config, run)


def demo_config(listen: str, bootstrap_servers: str | None, state_dir: str, run: str) -> Config:
    # The topics may still hold the events of other runs.
    this_run = f"value.run == '{run}'"
    labels = {"topic": LABELS, "where": this_run, "label": "value.diagnosis"}
    screening = {
        "predictions": {
            "topic": PREDICTIONS,
            "where": this_run,
            "model": "value.model",
            "version": "value.version",
            "segments": {"size": "value.size"},
            "fields": "value.features",
            # Made up: the larger a tumour, the more it costs to miss it.
            "amount": "if(value.size == 'large', `10`, if(value.size == 'medium', `5`, `2`))",
        },
        "labels": labels,
        "positive": "malignant",
        "negative": "benign",
        "label_wait": "2m",
        "max_lateness": "1h",
        # The page opens on the first, whose chart is long enough to hold the whole fault.
        "windows": ["5m", "1m", "15m"],
        "threshold": {"champion": 0.4, "challenger": 0.45},
        "shadow": ["challenger"],
        "costs": {"fp": 1, "fn": "amount"},
        "examples": 20,
        "alerts": {
            "min_recall": 0.85,
            "min_precision": 0.8,
            # These three hold through the fault, so that the page tells of it once.
            "min_f1": 0.7,
            "min_amount_recall": 0.6,
            "max_false_positive_rate": 0.1,
        },
    }
    # The same models, judged by a registry that hears only of malignant cases.
    registry = screening | {
        "labels": {**labels, "where": f"{this_run} && value.diagnosis == 'malignant'"},
        "missing_label": "negative",
        "alerts": {},
    }
    digits = {
        "task": "multiclass",
        "classes": [*range(10)],
        "predictions": {
            "topic": READINGS,
            "where": this_run,
            "scores": "value.scores",
            "segments": {"ink": "value.ink"},
        },
        "labels": {"topic": DIGITS, "where": this_run, "label": "value.digit"},
        **{key: screening[key] for key in ("label_wait", "max_lateness", "windows", "examples")},
    }
    kafka = {
        "bootstrap_servers": bootstrap_servers,
        "group_id": "streameval-demo",
        "start_from": f"{2 * HISTORY_S}s",
        "on_data_loss": "skip",
    }
    return parse_config(
        {
            "kafka": kafka,
            "http": {"listen": listen},
            "state_dir": state_dir,
            "evaluations": {
                "tumour_screen": screening,
                "tumour_screen_by_registry": registry,
                "zip_code_digits": digits,
            },
        }
    )


def _in_process(config: Config, run: str) -> None:
    topics = {
        name: [READINGS, DIGITS] if each.task == "multiclass" else [PREDICTIONS, LABELS]
        for name, each in config.evaluations.items()
    }
    sources = {name: MemorySource(own) for name, own in topics.items()}

    def send(topic: str, value: bytes, timestamp_ms: int) -> None:
        for name, source in sources.items():
            if topic in topics[name]:
                source.append(topic, value, timestamp_ms)

    with closing(Feed(send, run)):
        serve(config, Feeds(lambda _: lambda evaluation, *_, **__: sources[evaluation]))


def _through_kafka(config: Config, run: str) -> None:
    from streameval.sources.kafka import create_topic, open_producer

    for topic, partitions in {PREDICTIONS: 3, LABELS: 2, READINGS: 1, DIGITS: 1}.items():
        create_topic(config.kafka, topic, partitions=partitions)
    with closing(open_producer(config.kafka)) as producer, closing(Feed(producer.send, run)):
        producer.flush()
        serve_kafka(config)
