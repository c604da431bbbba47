"""The options of `streameval evaluate`, and the configuration that they stand for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from streameval.config.root import Config, Limits
from streameval.core.rules import Task
from streameval.decoding.class_columns import stems
from streameval.decoding.text import name_text
from streameval.errors import ConfigError
from streameval.replay.option_names import evaluation_of
from streameval.replay.scale import LARGEST_SCORE, Scale
from streameval.sources.files.messages import listed

NAME = "evaluate"
"""Of the evaluation, its topic, and its model unless a column names that."""
_SEVERAL = "several --score, --decision or --scores"


class Model(NamedTuple):
    """The columns that hold one model's answers, as the options give them."""

    name: str
    score: str | None
    decision: str | None
    scores: str | None


class Layout:
    """Where a table has what the options name, if it is just as they say."""

    def __init__(self, options: "EvaluateOptions") -> None:
        self._options, self.classes = options, options.classes

    def path(self, column: str) -> str:
        return column_path(column)

    def other_columns(self) -> dict[str, str]:
        """The path of each column that no option names."""
        return {}

    def columns(self, given: str) -> list[str]:
        """With several classes, an option may name a column for each."""
        return [given] if self._options.task == "binary" else listed_names(given)

    def classes_path(self, given: str) -> str:
        """The path of a label, a decision or the scores."""
        paths = [*map(self.path, self.columns(given))]
        return f"[{', '.join(paths)}]" if len(paths) > 1 else paths[0]


@dataclass(frozen=True)
class EvaluateOptions:
    """The command's options. Those down to `segments` name columns."""

    scores: Sequence[str]
    label: str
    decisions: Sequence[str] = ()
    class_scores: Sequence[str] = ()
    """One for each model: a column, or several with commas between them."""
    amount: str | None = None
    weight: str | None = None
    entity: str | None = None
    time: str | None = None
    model: str | None = None
    version: str | None = None
    segments: Sequence[str] = ()
    explain: bool = False
    task: Task = "binary"
    classes: Sequence[str] = ()
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    flagged: Sequence[str] = ()
    passed: Sequence[str] = ()
    thresholds: Sequence[float] = ()
    positive_when: str = ">"
    score_range: tuple[float, float] | None = None
    time_unit: str | None = None
    windows: Sequence[str] = ()
    min_recall: float | None = None
    min_precision: float | None = None
    cost_fp: str | None = None
    cost_fn: str | None = None
    model_thresholds: Sequence[str] = ()
    baseline: str | None = None
    margin: float | None = None
    metrics: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.has_scores or self.decisions):
            needed = "--score" if self.task == "binary" else "--scores"
            raise ConfigError(f"give {needed}, --decision or both")
        if self.task != "binary" and len(self.scores) > max(len(self.decisions), 1):
            raise ConfigError("give the classes' columns as --scores A,B,C, not as several --score")
        if not self.has_scores and (
            self.thresholds or self.score_range or self.positive_when != ">"
        ):
            raise ConfigError("--threshold, --score-range and --positive-when need --score")
        if "" in self.segments:
            raise ConfigError("a column's name cannot be empty")
        for option, numbers in (("threshold", self.thresholds), ("score-range", self.score_range)):
            if not all(abs(number) <= LARGEST_SCORE for number in numbers or ()):
                raise ConfigError(f"--{option} must be a number within ±{LARGEST_SCORE:g}")
        if self.score_range and self.score_range[0] >= self.score_range[1]:
            raise ConfigError("--score-range takes the lowest score, then the highest")
        if self.time is None and (self.windows or self.time_unit):
            raise ConfigError("--window and --time-unit need --time")
        self._check_models()

    def _check_models(self) -> None:
        given = {
            "--score": self.scores,
            "--decision": self.decisions,
            "--scores": self.class_scores,
        }
        for option, columns in given.items():
            if len({*map(name_text, filter(None, columns))}) < len([*filter(None, columns)]):
                raise ConfigError(f"{option} names one column twice")
            # One decision beside several scores is what production did with the first.
            is_productions = option == "--decision" and len(columns) == 1 and self.task == "binary"
            if len(columns) not in (0, len(self.models)) and not is_productions:
                raise ConfigError(f"give {option} once for each of the {len(self.models)} models")
        if self.model_columns and (self.model or self.version):
            raise ConfigError(f"give {_SEVERAL} or --model and --model-version, not both")
        named = [*self._own_thresholds, *([self.baseline] if self.baseline else [])]
        if not (self.model_columns or self.model or self.version):
            if named or self.margin is not None or self.metrics:
                raise ConfigError(
                    f"--baseline, --margin, --metric and --model-threshold need {_SEVERAL}, "
                    "--model or --model-version"
                )
        elif self.model_columns and (unknown := {*map(name_text, named)} - {*self.model_columns}):
            known = listed(self.model_columns)
            raise ConfigError(f"{min(unknown)!r} is not one of the compared columns, {known}")

    @cached_property
    def models(self) -> list[Model]:
        """One for each time that --score, --decision or --scores is given."""
        rows = [*zip_longest(self.scores, self.decisions, self.class_scores)]
        if len(rows) == 1:
            return [Model(NAME, *rows[0])]
        naming = next(c for c in (self.decisions, self.scores, self.class_scores) if len(c) > 1)
        names = [*map(_shared_words, naming)] if naming is self.class_scores else naming
        names = names if len({*names}) == len(names) else naming
        if "" in names:
            raise ConfigError("a column's name cannot be empty")
        return [Model(name_text(name or NAME), *row) for name, row in zip_longest(names, rows)]

    @property
    def named_columns(self) -> list[str]:
        """As the options give them."""
        single = (self.label, self.amount, self.weight, self.entity, self.time, self.model)
        repeated = (*self.scores, *self.decisions, *self.class_scores, *self.segments)
        return [*filter(None, (*single, self.version, *repeated))]

    @property
    def has_scores(self) -> bool:
        return bool(self.scores or self.class_scores)

    @property
    def assumes_threshold(self) -> bool:
        return not (self.thresholds or self.decisions or self.task == "multiclass")

    @property
    def given_thresholds(self) -> list[str]:
        """The keys of `threshold` that the options set."""
        return [*self._own_thresholds, *(["default"] if self.thresholds else [])]

    @property
    def model_columns(self) -> list[str]:
        """Where several columns are compared, the name of each as a model."""
        return [model.name for model in self.models] if len(self.models) > 1 else []

    @property
    def _own_thresholds(self) -> dict[str, float]:
        found = {}
        for given in self.model_thresholds:
            model, _, number = given.rpartition("=")
            try:
                found[model] = float(number)
            except ValueError:
                model = ""
            if not model or not abs(found[model]) <= LARGEST_SCORE:
                raise ConfigError(f"--model-threshold {given!r} is not as in challenger=0.6")
        return found

    def config(self, layout: Layout, scale: Scale, number: int = 0) -> Config:
        """The one that reads this of the `models`. Raises `ConfigError`."""
        evaluation = evaluation_of(self._settings(layout, scale, self.models[number]))
        return Config(limits=Limits(max_series=False), evaluations={NAME: evaluation})

    def _settings(self, layout: Layout, scale: Scale, model: Model) -> dict[str, Any]:
        """The evaluation as a configuration would have it. A null is an unset key."""
        columns = {"score": model.score, "weight": self.weight, "time": self.time}
        columns |= {"model": self.model, "version": self.version}
        columns |= {"amount": self.amount, "entity": self.entity}
        paths = {key: layout.path(column) for key, column in columns.items() if column is not None}
        # A model with no decision of its own is judged by its threshold.
        decision = model.decision or next(iter(self.decisions), None)
        for key, given in {
            "label": self.label,
            "decision": decision,
            "scores": model.scores,
        }.items():
            if given is not None:
                paths[key], width = layout.classes_path(given), len(layout.columns(given))
                if width > 1 and layout.classes and width != len(layout.classes):
                    raise ConfigError(
                        f"--{key} has {width} columns for {len(layout.classes)} classes; "
                        f"--classes must name as many classes as --{key} has columns"
                    )
        if self.model_columns:
            paths["model"] = _literal(model.name)
        has_costs = self.cost_fp is not None or self.cost_fn is not None
        return {
            "predictions": {
                "topic": NAME,
                **paths,
                "segments": {name_text(name): layout.path(name) for name in self.segments},
                "fields": layout.other_columns() if self.explain else None,
                "time_unit": self.time_unit,
            },
            "task": self.task,
            "classes": [*layout.classes] or None,
            "positive": list(self.positive) or None,
            "negative": list(self.negative) or None,
            "flagged": list(self.flagged) or None,
            "passed": list(self.passed) or None,
            "windows": [*self.windows, "all"],
            **(self._about_scores(scale) if self.has_scores else {}),
            "costs": {"fp": self.cost_fp, "fn": self.cost_fn} if has_costs else None,
            "alerts": {"min_recall": self.min_recall, "min_precision": self.min_precision},
            "compare": self._compare(),
        }

    def _compare(self) -> dict[str, Any] | None:
        # Multilabel models are shown side by side, and get no verdict.
        compared = self.model_columns if self.task != "multilabel" else []
        baseline = self.baseline or next(iter(compared), None)
        given = {"baseline": baseline, "margin": self.margin, "metrics": [*self.metrics] or None}
        return {key: value for key, value in given.items() if value is not None} or None

    def assumed_probabilistic(self, scale: Scale) -> list[str]:
        """The models that are judged at 0.5, and not at the threshold that suits the others."""
        unset = (m for m in scale.probabilistic if self.assumes_threshold)
        return [m for m in unset if self._own_thresholds.keys().isdisjoint((m, m.split("@")[0]))]

    def _about_scores(self, scale: Scale) -> dict[str, Any]:
        production = self.thresholds[0] if self.thresholds else scale.threshold
        by_score = [model.name for model in self.models if model.decision is None]
        if self.task == "multiclass" or not self.decisions:
            by_score = [] if self.task == "multiclass" else ["default"]
        for model, own in self._own_thresholds.items():
            if not scale.low <= own <= scale.high:
                raise ConfigError(
                    f"--model-threshold {model}={own:g} is outside the scores' range "
                    f"[{scale.low:g}, {scale.high:g}]"
                )
        halves = dict.fromkeys(self.assumed_probabilistic(scale), 0.5)
        return {
            "threshold": dict.fromkeys(by_score, production) | halves | self._own_thresholds
            or None,
            "thresholds": list(self.thresholds or scale.thresholds),
            "positive_when": self.positive_when,
            "score_range": [scale.low, scale.high],
        }


def column_path(*steps: str | int) -> str:
    """The path of a column, or of something within one.

    >>> print(column_path("risk score", 1))
    value."risk score"[1]
    """
    if "" in steps:
        raise ConfigError("a column's name cannot be empty")
    return "value" + "".join(
        f"[{step}]"
        if isinstance(step, int)
        else f".{step if step.isascii() and step.isidentifier() else json.dumps(step)}"
        for step in steps
    )


def _literal(text: str) -> str:
    """The path that gives this text for every row."""
    return "`" + json.dumps(text).replace("`", "\\`") + "`"


def listed_names(given: str | None) -> list[str]:
    return [] if given is None else [name.strip() for name in given.split(",")]


def _shared_words(given: str) -> str:
    """What the names of a model's columns have in common.

    >>> _shared_words("v2_spam,v2_hate"), _shared_words("spam,hate")
    ('v2', 'spam,hate')
    """
    first, *others = columns = listed_names(given)
    shared = (
        first.replace(stems(columns)[0], "", 1).strip(" _.-") if others and all(columns) else ""
    )
    return shared or given
