"""Where an evaluation's events are, and which of their fields mean what."""

from typing import Annotated, Literal

from pydantic import Field

from streameval.config.values import OneOrMore, Section, Text

Name = Annotated[Text, Field(min_length=1)]


class Stream(Section):
    """Every path is JMESPath over `{value, key, headers, topic, timestamp}`."""

    topic: OneOrMore[Name] = Field(min_length=1)
    """A topic, or a list of topics."""
    id: OneOrMore[str] | None = Field(None, min_length=1)
    """The id's path, or a list of paths for a composite id. Defaults to `value.id` in a join."""
    time: str = "timestamp"
    """The event's time."""
    time_unit: Literal["d", "s", "ms", "us", "ns"] | None = None
    """The unit of numeric times; `d` is days since 1970. Unset, it follows from their size."""
    where: str | None = None
    """Only records for which this is true are events. Others are skipped."""
    rows: str | None = None
    """A list of events in one record. Other paths then also see `row` and `index`."""
    weight: str | None = None
    """How many events this one stands for."""
    amount: str | None = None
    """What the case is worth, as in money. A label's amount wins over its prediction's."""
    format: Literal["json", "avro", "protobuf", "json_schema"] = "json"
    """How record values are encoded. All but `json` need `schema_registry`."""
    key_format: Literal["text", "avro", "protobuf", "json_schema"] = "text"
    """How keys are encoded. `text` also takes JSON objects; the others need `schema_registry`."""


class Predictions(Stream):
    score: str = "value.score"
    """The score of the positive class. For multiclass with `decision`, of the predicted one."""
    scores: str | None = None
    """Every class's score: a list in the order of `classes`, or an object by class."""
    decision: str | None = None
    """What was done, such as block or allow. With several classes, the predicted one or a list."""
    threshold: str | None = None
    """The threshold that applied to this event, in place of the evaluation's."""
    outcome_weight: str | None = None
    """How many outcomes this one stands for. At 0, its outcome is hidden and never counted."""
    entity: str | None = None
    """Whom the case is about, such as a user, whose outcomes go together. Only a hash is kept."""
    model: str | None = None
    """The model's name. Unset, it is the evaluation's."""
    version: str | None = None
    """The model's version."""
    segments: dict[Name, Annotated[OneOrMore[str], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """What to slice by, each on its own: a name, and a path or a list of paths to combine."""
    fields: str | dict[Name, str] | None = None
    """What the model saw, to search for causes: an object's path, or names with their paths."""
    label: str | None = None
    """The label, for records that are already joined."""

    @property
    def score_path(self) -> str | None:
        """None if `scores` or `decision` takes the place of `score`."""
        replaced = self.scores is not None or self.decision is not None
        return None if replaced and "score" not in self.model_fields_set else self.score


class Labels(Stream):
    label: str = "value.label"
    """The true class, or for multilabel a list of them, a 0/1 vector or an object of flags."""
