"""How the process and each of its evaluations are doing, and the metrics that say so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import Metric as Family
from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from streameval.serving.catalogue import PREFIX
from streameval.serving.catalogue.metric import Metric


@dataclass(frozen=True)
class Status:
    """Whether one evaluation runs. Unlike a report, a stopped or loading one has it too."""

    name: str
    tags: Mapping[str, str]
    why_unready: str | None = None
    fault: str | None = None
    """What stopped it, until it reads again."""
    stuck: bool = False


@dataclass(frozen=True)
class ConfigStatus:
    """Whether the configuration that runs is the one in the files."""

    is_current: bool = True
    files: Mapping[str, str | None] = field(default_factory=dict)
    """By each file's name, why it was refused. None if it runs as it is."""


EVALUATION_UP = Metric[Status](
    "evaluation_up",
    "0 while the evaluation has stopped on a fault, and exports nothing else. Has its tags too.",
    lambda status: [(status.name, status.fault is None)],
    ("evaluation",),
)
CONFIG_METRICS = (
    Metric[ConfigStatus](
        "config_last_reload_successful",
        "0 if the last start or reload refused any file, so that an older configuration runs.",
        lambda config: [(config.is_current,)],
    ),
    Metric[ConfigStatus](
        "config_file_valid",
        "0 while the file is refused, and runs as its last good version or is left out. Else 1.",
        lambda config: [(name, refusal is None) for name, refusal in config.files.items()],
        ("file",),
    ),
)
_STANDARD = ProcessCollector(registry=None)


def process_text(statuses: Sequence[Status], config: ConfigStatus) -> bytes:
    """The part of a scrape that comes from no report."""
    return generate_latest(_Process(statuses, config))


@dataclass(frozen=True)
class _Process(Collector):
    statuses: Sequence[Status]
    config: ConfigStatus

    def collect(self) -> Iterator[Family]:
        up = _family(EVALUATION_UP)
        for status in self.statuses:
            for name, value in EVALUATION_UP.read(status):
                up.add_sample(up.name, {**status.tags, "evaluation": name}, value)
        yield up
        for metric in CONFIG_METRICS:
            family = _family(metric)
            for *labels, value in metric.read(self.config):
                family.add_sample(family.name, dict(zip(metric.labels, labels, strict=True)), value)
            yield family
        yield from _STANDARD.collect()


def _family(metric: Metric[Any]) -> Family:
    return Family(PREFIX + metric.name, metric.help, metric.kind)
