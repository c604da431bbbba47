"""Samples as Prometheus text.

prometheus-client's `generate_latest` checks every label name of every series again, which made
a scrape four times as slow. A test holds these lines equal to what it would write.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from prometheus_client.utils import floatToGoString

from streameval import __version__
from streameval.serving.catalogue import BUILD_INFO, PREFIX, SECTIONS
from streameval.serving.catalogue.metric import Metric, Samples
from streameval.serving.catalogue.pipeline import DROPPED_SERIES

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})

Lines = Mapping[str, Sequence[bytes]]
"""One evaluation's lines, in pieces, by the name of their metric."""


def scrape_pieces(evaluations: Sequence[Lines]) -> Iterator[bytes]:
    """The pieces of a scrape in order. A metric's lines must stand together, under its heading."""
    yield _heading(BUILD_INFO) + text_of(BUILD_INFO, "", BUILD_INFO.read(__version__))
    for name, heading in _HEADINGS.items():
        if found := [piece for lines in evaluations for piece in lines.get(name, ())]:
            yield heading
            yield from found


def text_of(metric: Metric[Any], identity: str, samples: Samples) -> bytes:
    """A line for each sample. `identity` is the `label_text` of their subject."""
    name, own = PREFIX + metric.name, metric.labels
    lines = [
        f"{name}{{{(identity + ''.join(map(_label, own, sample)))[1:]}}} "
        f"{floatToGoString(sample[-1])}\n"
        for sample in samples
    ]
    return "".join(lines).encode()


def label_text(labels: Mapping[str, str]) -> str:
    """Labels as text, each after a comma."""
    return "".join(map(_label, labels, labels.values()))


@lru_cache(maxsize=2**15)
def _label(name: str, value: str) -> str:
    return f',{name}="{value.translate(_ESCAPES)}"'


def _heading(metric: Metric[Any]) -> bytes:
    name = PREFIX + metric.name
    return f"# HELP {name} {metric.help}\n# TYPE {name} {metric.kind}\n".encode()


def _headings() -> dict[str, bytes]:
    """A name that sections share is one family, under the first one's help."""
    headings: dict[str, bytes] = {}
    for metric in (*(metric for section in SECTIONS for metric in section.metrics), DROPPED_SERIES):
        headings.setdefault(metric.name, _heading(metric))
    return headings


_HEADINGS = _headings()
