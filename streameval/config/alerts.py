"""The objectives that an evaluation's checks hold it to, and the tags of their verdicts."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from streameval.config.labels import label_text
from streameval.config.values import NOT_A_BOOLEAN, Instant, Section, Text
from streameval.core.checks.check import RATE_OF, Objective

Ratio = Annotated[float, Field(ge=0, le=1), NOT_A_BOOLEAN]
# The labels that verdicts have already, or get from Prometheus and the alert rules.
_TAKEN = frozenset(
    {"evaluation", "model", "model_version", "check", "segment", "segment_value", "class"}
    | {
        "severity",
        "worsenings",
        "follows_another",
        "problem",
        "kind",
        "stream",
        "alertname",
        "alertstate",
        "le",
        "quantile",
    }
    | {"namespace", "job", "instance", "pod", "node", "replica", "prometheus_replica"}
)


def _checked_tag(name: str) -> str:
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise ValueError("a tag becomes a Prometheus label: name it with letters, digits and _")
    if name in _TAKEN:
        raise ValueError(f"the alerts have a label `{name}` already; choose another name")
    return name


TagName = Annotated[str, AfterValidator(_checked_tag)]
Tags = dict[TagName, Text]


_Class = Annotated[str, BeforeValidator(label_text)]


def _or_false(kind: Any) -> BeforeValidator:
    """Reads a value by itself first, so that an error speaks of it and not of both choices."""
    adapter = TypeAdapter(kind)

    def read(given: object) -> object:
        if str(given).lower() == "false":
            return False
        return adapter.validate_python({} if str(given).lower() == "true" else given)

    return BeforeValidator(read)


def _or_default(kind: Any, default: float) -> Any:
    """A limit, which `false` turns off and `true` leaves at its default."""
    adapter = TypeAdapter(kind)

    def read(given: object) -> object:
        word = str(given).lower()
        return (
            False
            if word == "false"
            else adapter.validate_python(default if word == "true" else given)
        )

    return PlainValidator(read, json_schema_input_type=kind | bool)


def _or_off(given: object) -> object:
    return None if str(given).lower() == "false" else given


Bound = Annotated[
    Ratio | None, BeforeValidator(_or_off, json_schema_input_type=Ratio | Literal[False] | None)
]
Factor = Annotated[float, Field(gt=1), NOT_A_BOOLEAN]
Limit = float | Literal[False]


class Objectives(Section):
    """What a subject is held to. `false` turns a check off."""

    min_recall: Bound = None
    """The recall floor."""
    min_precision: Bound = None
    """The precision floor."""
    min_f1: Bound = None
    """The floor of F1."""
    max_false_positive_rate: Bound = None
    """The highest share of the negatives that may be flagged."""
    min_amount_recall: Bound = None
    """The floor of recall by amount."""
    max_flag_rate_change: Annotated[Limit, _or_default(Factor, 2)] = 2.0
    """By what factor the odds of being flagged may rise or fall. A warning, unless it is set."""
    scores_stuck: bool = True
    """Whether to object when one score takes over, where scores used to vary."""


class PartObjectives(Objectives):
    """Objectives for each part of a model's outcomes. Each is a warning, unless it is set."""

    max_recall_drop: Annotated[Limit, _or_default(Ratio, 0.2)] = 0.2
    """How far the recall of each may fall below its own usual rate."""
    max_precision_drop: Annotated[Limit, _or_default(Ratio, 0.2)] = False
    """How far its precision may."""
    max_recall_decay: Annotated[Limit, _or_default(Ratio, 0.1)] = False
    """How far its recall may sink below that of its first 28 days."""


_PartsOrFalse = Annotated[PartObjectives | Literal[False], _or_false(PartObjectives)]


class Alerts(Objectives):
    """The objectives of each model version."""

    max_recall_drop: Annotated[Limit, _or_default(Ratio, 0.05)] = 0.05
    """How far recall may fall below the model's usual rate."""
    max_precision_drop: Annotated[Limit, _or_default(Ratio, 0.2)] = 0.2
    """How far precision may fall below the model's usual rate."""
    max_recall_decay: Annotated[Limit, _or_default(Ratio, 0.1)] = 0.1
    """How far recall may sink below that of the version's first 28 days. A warning, unless set."""
    usual_since: Instant | None = None
    """Accepts a new level: nothing before this time is usual, for drops or for decay."""
    min_positives: Annotated[int, Field(ge=0), NOT_A_BOOLEAN] = 30
    """A check that has seen fewer outcomes in all opens no incident."""
    segments: _PartsOrFalse = PartObjectives()
    """Objectives for each segment value, or `false` for none."""
    classes: Annotated[
        dict[_Class, PartObjectives] | Literal[False], _or_false(dict[_Class, PartObjectives])
    ] = Field(default_factory=dict)
    """Objectives by class. The others get the default ones, and `false` checks no class."""


class Exclusion(Section):
    """A period whose predictions are counted and shown, but prove nothing."""

    start: Instant = Field(alias="from")
    """When it begins, as 2026-03-01 or 2026-03-01T14:00Z. With no zone it is in UTC."""
    end: Instant = Field(alias="to")
    """When it ends. Predictions at this time are no longer in it."""
    reason: Text = ""
    """Why, for the people who read the charts."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError("`to` must be after `from`; for one whole day, give the next as `to`")
        return self


def limits(objectives: Objectives | None) -> dict[Objective, float]:
    """The objectives that are on."""
    found = {objective: getattr(objectives, objective, None) for objective in RATE_OF}
    return {
        o: float(limit) for o, limit in found.items() if limit is not None and limit is not False
    }
