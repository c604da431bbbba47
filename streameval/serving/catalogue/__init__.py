"""Every metric: its name, its labels, its help and how it is read. The docs are made from this."""

from typing import Any

from streameval.serving.catalogue.comparisons import COMPARISONS
from streameval.serving.catalogue.metric import Metric, Section
from streameval.serving.catalogue.money import MONEY
from streameval.serving.catalogue.pipeline import PIPELINE, SETTINGS, VERSIONS
from streameval.serving.catalogue.quality import (
    BY_CLASS,
    IN_PRODUCTION,
    MATRIX,
    OVERALL,
    PRODUCTION,
    SEGMENTS,
)
from streameval.serving.catalogue.scores import ADVICE, BY_THRESHOLD, CANDIDATES, SCORES
from streameval.serving.catalogue.signals import EARLY_SIGNALS
from streameval.serving.catalogue.verdicts import VERDICTS

__all__ = ["BUILD_INFO", "PREFIX", "SECTIONS"]

PREFIX = "streameval_"
BUILD_INFO = Metric[str](
    "build_info", "1. Names the running release.", lambda release: [(release, 1)], ("version",)
)
SECTIONS: tuple[Section[Any], ...] = (
    PRODUCTION,
    IN_PRODUCTION,
    BY_THRESHOLD,
    BY_CLASS,
    OVERALL,
    MATRIX,
    SEGMENTS,
    MONEY,
    CANDIDATES,
    ADVICE,
    SCORES,
    EARLY_SIGNALS,
    COMPARISONS,
    VERDICTS,
    VERSIONS,
    SETTINGS,
    PIPELINE,
)
