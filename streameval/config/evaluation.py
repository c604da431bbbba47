"""One evaluation: its streams, counting rules, thresholds and objectives."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    WithJsonSchema,
    WrapValidator,
    field_validator,
    model_validator,
)

from streameval.config.alerts import Alerts, Exclusion, Tags, limits
from streameval.config.classes import ClassKeys, ClassNames, check_task
from streameval.config.compare import Compare
from streameval.config.flink import Flink
from streameval.config.kafka import StartFrom
from streameval.config.labels import composed, label_text
from streameval.config.streams import Labels, Predictions, Stream
from streameval.config.values import (
    NOT_A_BOOLEAN,
    Duration,
    OneOrMore,
    Section,
    Spell,
    Text,
    as_key,
    parse_duration,
)
from streameval.core.comparison.pairing import Ranking
from streameval.core.comparison.tables import MetricName
from streameval.core.events import fingerprint
from streameval.core.production import Production
from streameval.core.rules import Rules, Task
from streameval.core.types import DAY, SECOND

StreamName = Literal["predictions", "labels"]
Number = Annotated[float, NOT_A_BOOLEAN]
Beta = Annotated[float, Field(gt=0, le=1000), NOT_A_BOOLEAN]
ModelName = Annotated[Text, AfterValidator(composed)]
LabelValue = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(
        lambda given: label_text(given) if isinstance(given, str | int | float) else given
    ),
    WithJsonSchema({"type": ["string", "number", "boolean"]}),
]
DEFAULT_THRESHOLD = 0.5


def window_length(window: str) -> int | None:
    return None if window == "all" else parse_duration(window)


def _checked_window(window: str) -> str:
    # `5m 1h` is a duration too, but surely two windows were meant.
    if re.search(r"[a-z][\s,;]+\w", window):
        raise ValueError("several windows go in brackets, with commas, as in [5m, 1h]")
    if window.strip().lower() == "all":
        return "all"
    length = window_length(window)
    if length is not None and length < SECOND:
        raise ValueError("a window must be at least 1s")
    return "".join(window.split())


def _by_model(given: object) -> object:
    return given if isinstance(given, dict) else {"default": given}


_BY_MODEL = BeforeValidator(_by_model, json_schema_input_type=float | dict[str, float])


def _checked_cost(given: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError("write a number from 0 up, with no comma, or the word amount") from None


Cost = Annotated[
    Annotated[float, Field(ge=0), NOT_A_BOOLEAN] | Literal["amount"], WrapValidator(_checked_cost)
]


class Costs(Section):
    fp: Cost
    """The cost of one false positive: a number, or `amount` for the case's own."""
    fn: Cost
    """The cost of one false negative, likewise."""


class Evaluation(Section):
    predictions: Predictions
    """Where the scores are."""
    labels: Labels | None = None
    """The true classes. Leave out for already joined records, and set `predictions.label`."""
    task: Task = "binary"
    """Whether a case is one of two classes, one of several, or any number of them."""
    classes: ClassNames | None = None
    """The classes, in the order of a list of `scores`. Unset, they are learned from the events."""
    class_thresholds: dict[LabelValue, Number] = Field(default_factory=dict)
    """For multilabel, the classes that have a threshold of their own in production."""
    positive: OneOrMore[LabelValue] = Field(("1", "true", "yes"), min_length=1)
    """Label values of the positive class, compared as trimmed text in any case. 1.0 is 1."""
    negative: OneOrMore[LabelValue] = ("0", "false", "no")
    """Label values of the negative class. If only `positive` is set, every other value."""
    flagged: OneOrMore[LabelValue] = Field(("1", "true", "yes"), min_length=1)
    """Values of `predictions.decision` that predict a positive. They compare as labels do."""
    passed: OneOrMore[LabelValue] = ("0", "false", "no")
    """Decisions that predict a negative. If only `flagged` is set, every other value."""
    label_wait: Duration = Field(DAY, gt=0, json_schema_extra={"default": "1d"})
    """How far apart in time a prediction and its label may be."""
    max_lateness: Duration = Field(DAY, json_schema_extra={"default": "1d"})
    """How long after its own time an event may arrive."""
    missing_label: Literal["ignore", "negative"] = "ignore"
    """What a prediction with no label counts as."""
    window_by: Literal["outcome", "prediction"] = "outcome"
    """Which time places a prediction in the windows."""
    windows: OneOrMore[Annotated[Text, AfterValidator(_checked_window)]] = Field(
        ("5m", "1h", "1d"), min_length=1
    )
    """Durations, or `all`."""
    keep_timeline: Duration = Field(400 * DAY, ge=DAY, json_schema_extra={"default": "400d"})
    """How long the counts of past periods and their incidents are kept."""
    threshold: Annotated[dict[ModelName, Number], _BY_MODEL] = Field(
        default_factory=dict, json_schema_extra={"default": DEFAULT_THRESHOLD}
    )
    """The threshold in production: a number, or one for `default`, a model or `model@version`."""
    thresholds: OneOrMore[Number] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    """Candidate thresholds, exported beside the production one."""
    positive_when: Literal[">", ">="] = ">"
    """How a score compares with a threshold to be positive."""
    score_range: tuple[Number, Number] = (0.0, 1.0)
    """The lowest and highest valid score."""
    betas: OneOrMore[Beta] = (0.5, 1.0, 2.0)
    """The F-scores to export."""
    costs: Costs | None = None
    """Prices of the two errors, for the cheapest threshold."""
    alerts: Alerts = Alerts()
    """Objectives, which the checks hold each model version to."""
    exclude: OneOrMore[Exclusion] = ()
    """Periods whose predictions prove nothing: not in checks, what is usual or comparisons."""
    examples: int = Field(0, ge=0, le=1000, strict=True)
    """How many of the newest errors to show with their ids, for each cell and segment value."""
    keep_incident_examples: Duration | None = Field(None, gt=0)
    """How long the examples of an incident are kept, though they leave the windows."""
    tags: Tags = Field(default_factory=dict)
    """Labels for its verdicts, and so for its alerts, as in `{team: risk}`."""
    shadow: OneOrMore[ModelName] = ()
    """Each `MODEL` or `MODEL@VERSION` that takes no action: it never pages, and is no baseline."""
    compare: Compare = Compare()
    """How model versions are compared."""
    start_from: StartFrom | None = None
    """Where it starts if it has no state, in place of `kafka.start_from`."""
    export: Literal["full", "minimal"] = "full"
    """`minimal` exports only the production counts and ratios, and what the alert rules read."""
    flink: Flink | None = None
    """Read counts from a Flink job in place of the raw topics."""

    spell: ClassVar[Spell] = staticmethod(as_key)
    """How messages about this evaluation write its settings."""

    @field_validator("positive", "negative", "flagged", "passed", "classes", mode="before")
    @classmethod
    def _refuse_list_without_brackets(cls, given: object) -> object:
        if isinstance(given, str) and re.search(r"[,;]", given):
            raise ValueError('write several values as [a, b], and one with a comma as ["a, b"]')
        return given

    @field_validator("windows", "thresholds", "betas")
    @classmethod
    def _without_repeats(cls, values: tuple[object, ...]) -> tuple[object, ...]:
        return tuple(dict.fromkeys(values))

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        given = {f"predictions.{key}" for key in self.predictions.model_fields_set}
        given |= self.model_fields_set
        given |= {"labels.amount"} if self.labels and self.labels.amount else set()
        if self.missing_label == "negative":
            given.add("missing_label: negative")
        given |= {f"alerts.{key}" for key in self.alerts.model_fields_set}
        check_task(self.task, given, self.spell)
        by_class = {
            "class_thresholds": self.class_thresholds,
            "alerts.classes": self.alerts.classes,
        }
        for key, names in by_class.items():
            if shared := self.class_keys.shared.intersection(names or ()):
                raise ValueError(
                    f"`{key}` ignores case, so {min(shared)!r} could be any of the classes that "
                    "are spelled so; remove it, or give them names that differ by more"
                )
            if self.classes and (unknown := {*(names or ())} - self.class_names.keys()):
                raise ValueError(f"`{key}` has {min(unknown)!r}, which is not in `classes`")
        return self

    @model_validator(mode="after")
    def _check_streams(self) -> Self:
        if self.labels is None and self.predictions.label is None:
            raise ValueError("set `labels`, or `predictions.label` for already joined records")
        if self.labels is not None and self.predictions.label is not None:
            raise ValueError("set either `labels` or `predictions.label`, not both")
        if self.examples and self.id_paths("predictions") is None:
            raise ValueError("`examples` shows ids; set `predictions.id` to their path")
        if self.keep_incident_examples and not self.examples:
            raise ValueError("`keep_incident_examples` needs `examples`, which says how many")
        if self.examples and self.flink:
            raise ValueError("`examples` cannot go with `flink`, whose job sends only counts")
        if self.missing_label == "negative" and self.window_by == "prediction":
            raise ValueError(
                "`missing_label: negative` needs `window_by: outcome`: "
                "recent predictions would count as negatives before their labels could come"
            )
        if both := set(self.positive) & set(self.negative_values or ()):
            raise self._in_both(min(both), "positive", "negative")
        return self

    @model_validator(mode="after")
    def _check_production(self) -> Self:
        predictions, given = self.predictions, self.model_fields_set
        if predictions.decision is not None and predictions.threshold is not None:
            raise ValueError(
                "set either `predictions.decision` or `predictions.threshold`, not both; "
                "a decision already says what the threshold did"
            )
        if predictions.decision is None and (idle := given & {"flagged", "passed"}):
            decision = self.spell("predictions.decision")
            raise ValueError(f"{self.spell(min(idle))} lists decisions; set {decision} too")
        if both := set(self.flagged) & set(self.passed_values or ()):
            raise self._in_both(min(both), "flagged", "passed")
        about_scores = given & {"threshold", "thresholds", "score_range", "positive_when"}
        if self.task == "binary" and predictions.score_path is None and about_scores:
            raise ValueError(
                f"`{min(about_scores)}` needs a score, and with `predictions.decision` there is "
                "none by default; set `predictions.score`, or remove it"
            )
        if self.costs and "amount" in (self.costs.fp, self.costs.fn) and not self.has_amounts:
            places = " or ".join(self.spell(f"{stream}.amount") for stream in self.streams)
            raise ValueError(f"a cost uses the amount; set {places}")
        return self

    @model_validator(mode="after")
    def _check_objectives(self) -> Self:
        """A check that is asked for must be able to fail."""
        parts = [self.alerts.segments or None, *(self.alerts.classes or {}).values()]
        is_binary, has_scores = self.task == "binary", self.has_score or self.predictions.scores
        needs = {
            "min_amount_recall": (self.has_amounts, "`predictions.amount` or `labels.amount`"),
            "max_false_positive_rate": (is_binary, "`task: binary`"),
            "max_flag_rate_change": (is_binary, "`task: binary`"),
            "scores_stuck": (has_scores, "`predictions.score`"),
        }
        for objectives in filter(None, (self.alerts, *parts)):
            for key in limits(objectives).keys() & objectives.model_fields_set & needs.keys():
                if not needs[key][0]:
                    raise ValueError(f"`{key}` under `alerts` needs {needs[key][1]}")
        return self

    @model_validator(mode="after")
    def _check_comparison(self) -> Self:
        if "compare" in self.model_fields_set and not self._names_models:
            raise ValueError("`compare` needs `predictions.model` or `predictions.version`")
        if self.compare.baseline in self.shadow:
            raise ValueError(
                f"{self.compare.baseline!r} is both `compare.baseline` and a `shadow`; "
                "once it is promoted, take it out of `shadow`"
            )
        return self

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        low, high = self.score_range
        if low >= high:
            raise ValueError("`score_range` must be [lowest, highest]")
        default = {} if self.production.is_logged else {"default": DEFAULT_THRESHOLD}
        production = (default | self.threshold).values()
        chosen = self.thresholds if "thresholds" in self.model_fields_set else ()
        for key, values in (
            ("threshold", production),
            ("thresholds", chosen),
            ("class_thresholds", self.class_thresholds.values()),
        ):
            if outside := [value for value in values if not low <= value <= high]:
                raise ValueError(
                    f"{self.spell(key)} {outside[0]:g} is outside {self.spell('score_range')} "
                    f"[{low:g}, {high:g}]; change one of them, and write decimals with a point"
                )
        return self

    def _in_both(self, value: str, *keys: str) -> ValueError:
        lists = " and ".join(map(self.spell, keys))
        return ValueError(f"{value!r} is in both {lists}; set both lists")

    @property
    def negative_values(self) -> tuple[str, ...] | None:
        """None when every value that is not positive is negative."""
        given = self.model_fields_set
        return None if "positive" in given and "negative" not in given else self.negative

    @property
    def passed_values(self) -> tuple[str, ...] | None:
        """None when every decision that is not flagged is passed."""
        given = self.model_fields_set
        return None if "flagged" in given and "passed" not in given else self.passed

    @cached_property
    def class_keys(self) -> ClassKeys:
        return ClassKeys(self.classes or ())

    @property
    def class_names(self) -> dict[str, str]:
        """How `classes` spells each class, by the text that it is counted under."""
        return self.class_keys.names

    @property
    def streams(self) -> dict[StreamName, Stream]:
        if self.labels is None:
            return {"predictions": self.predictions}
        return {"predictions": self.predictions, "labels": self.labels}

    @property
    def topics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(t for stream in self.streams.values() for t in stream.topic))

    @property
    def weighted(self) -> bool:
        weights = [stream.weight for stream in self.streams.values()]
        return any([*weights, self.predictions.outcome_weight])

    @property
    def _names_models(self) -> bool:
        return bool(self.predictions.model or self.predictions.version)

    @property
    def ranking(self) -> Ranking | None:
        """None if there are no versions to compare."""
        if self.task == "multilabel" or not self._names_models:
            return None
        return Ranking(self.compare.baseline, tuple(sorted(self.shadow)))

    @property
    def compared_metrics(self) -> tuple[MetricName, ...]:
        is_default = "metrics" not in self.compare.model_fields_set
        accuracy = ("accuracy",) if is_default and self.task == "multiclass" else ()
        return *accuracy, *self.compare.metrics

    @property
    def has_score(self) -> bool:
        """Whether a prediction has one score: its positive class's, or its predicted class's."""
        best_of_several = self.task == "multiclass" and self.predictions.scores is not None
        return best_of_several or self.predictions.score_path is not None

    @property
    def has_amounts(self) -> bool:
        return any(stream.amount for stream in self.streams.values())

    @cached_property
    def window_lengths(self) -> dict[str, int | None]:
        return {window: window_length(window) for window in self.windows}

    def id_paths(self, stream: StreamName) -> tuple[str, ...] | None:
        """None for already joined records with no id, of which every one counts."""
        return self.streams[stream].id or (("value.id",) if self.labels else None)

    @property
    def rules(self) -> Rules:
        binary = self.task == "binary"
        positive, negative = (self.positive, self.negative_values) if binary else ((), None)
        return Rules(
            label_wait=self.label_wait,
            positive=tuple(sorted({*map(fingerprint, positive)})),
            negative=None if negative is None else tuple(sorted({*map(fingerprint, negative)})),
            missing_is_negative=self.missing_label == "negative",
            window_by_prediction=self.window_by == "prediction",
            score_range=self.score_range,
            task=self.task,
        )

    @property
    def production(self) -> Production:
        default = self.threshold.get("default", DEFAULT_THRESHOLD)
        predictions = self.predictions
        decided = predictions.decision is not None or self.task == "multiclass"
        own = {name: value for name, value in self.threshold.items() if name != "default"}
        if not (decided or predictions.threshold or "@" in "".join(own)):
            # An entry that changes nothing must not make the saved counts look out of date.
            own = {name: value for name, value in own.items() if value != default}
        return Production(
            inclusive=self.positive_when == ">=",
            default=default,
            own=tuple(sorted(own.items())),
            flagged=tuple(sorted({*map(fingerprint, self.flagged)})) if decided else None,
            threshold_per_event=predictions.threshold is not None,
        )

    @property
    def all_thresholds(self) -> list[float]:
        own = [*self.threshold.values(), *self.class_thresholds.values()]
        default = [] if self.production.is_logged else [self.production.default]
        return sorted({*self.thresholds, *default, *own})
