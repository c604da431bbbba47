"""The options of `streameval evaluate`, and the configuration that they stand for."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from streameval.config.loading import parse_config
from streameval.config.root import Config
from streameval.core.rules import Task
from streameval.decoding.text import name_text
from streameval.errors import ConfigError
from streameval.replay.scale import LARGEST_SCORE, Scale

NAME = "evaluate"
"""Of the evaluation, its topic, and its model unless a column names that."""
_OPTION_OF_KEY = {
    "alerts.min_recall": "--min-recall",
    "alerts.min_precision": "--min-precision",
    "costs.fp": "--cost-fp",
    "costs.fn": "--cost-fn",
    "compare.baseline": "--baseline",
    "compare.margin": "--margin",
    "compare.metrics": "--metric",
    "windows": "--window",
    "thresholds": "--threshold",
    "time_unit": "--time-unit",
    **{
        key: f"--{key}"
        for key in ("positive", "negative", "threshold", "flagged", "passed", "classes")
    },
    **{f"predictions.{key}": f"--{key}" for key in ("score", "scores", "decision", "amount")},
}

PathOf = Callable[[str], str]
"""Gives the path of a column that an option names."""


@dataclass(frozen=True)
class EvaluateOptions:
    """The command's options. Those down to `segments` name columns."""

    scores: Sequence[str]
    label: str
    decision: str | None = None
    class_scores: Sequence[str] = ()
    amount: str | None = None
    weight: str | None = None
    entity: str | None = None
    time: str | None = None
    model: str | None = None
    version: str | None = None
    segments: Sequence[str] = ()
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
        if not self.has_scores and self.decision is None:
            needed = "--score" if self.task == "binary" else "--scores"
            raise ConfigError(f"give {needed}, --decision or both")
        if self.task != "binary" and len(self.scores) > 1:
            raise ConfigError("give the classes' columns as --scores A,B,C, not as several --score")
        if len(self.class_scores) > 1 and len(self.classes) not in (0, len(self.class_scores)):
            raise ConfigError("--classes must name as many classes as --scores has columns")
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
        if len({*map(name_text, self.scores)}) < len(self.scores):
            raise ConfigError("--score names one column twice")
        if self.score_models and (self.model or self.version):
            raise ConfigError("give several --score or --model and --model-version, not both")
        named = [*self._own_thresholds, *([self.baseline] if self.baseline else [])]
        if not (self.score_models or self.model or self.version):
            if named or self.margin is not None or self.metrics:
                raise ConfigError(
                    "--baseline, --margin, --metric and --model-threshold need several --score, "
                    "--model or --model-version"
                )
        elif self.score_models and (unknown := {*map(name_text, named)} - {*self.score_models}):
            raise ConfigError(f"{min(unknown)!r} is not one of the --score columns")

    @property
    def has_scores(self) -> bool:
        return bool(self.scores or self.class_scores)

    @property
    def assumes_threshold(self) -> bool:
        return not (self.thresholds or self.decision or self.task == "multiclass")

    @property
    def score_models(self) -> list[str]:
        """With several score columns, the name of each as a model."""
        return [*map(name_text, self.scores)] if len(self.scores) > 1 else []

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

    def config(self, path_of: PathOf, scale: Scale, score: int = 0) -> Config:
        """The one that reads this score column. Raises `ConfigError`, in the options' words."""
        try:
            return parse_config({"evaluations": {NAME: self.evaluation(path_of, scale, score)}})
        except ConfigError as error:
            raise ConfigError(_as_options(str(error))) from None

    def evaluation(self, path_of: PathOf, scale: Scale, score: int = 0) -> dict[str, Any]:
        """The evaluation as a configuration would have it. A null is an unset key."""
        columns = {"label": self.label, "weight": self.weight}
        columns["score"] = self.scores[score] if self.scores else None
        columns |= {"time": self.time, "model": self.model, "version": self.version}
        columns |= {"decision": self.decision, "amount": self.amount, "entity": self.entity}
        columns_as_classes = self.class_scores if len(self.class_scores) > 1 else ()
        has_costs = self.cost_fp is not None or self.cost_fn is not None
        return {
            "predictions": {
                "topic": NAME,
                **{key: path_of(column) for key, column in columns.items() if column is not None},
                **({"model": _literal(self.score_models[score])} if self.score_models else {}),
                "scores": self._scores_path(path_of),
                "segments": {name_text(name): path_of(name) for name in self.segments},
                "time_unit": self.time_unit,
            },
            "task": self.task,
            "classes": [*(self.classes or columns_as_classes)] or None,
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

    def _scores_path(self, path_of: PathOf) -> str | None:
        paths = [*map(path_of, self.class_scores)]
        return f"[{', '.join(paths)}]" if len(paths) > 1 else next(iter(paths), None)

    def _compare(self) -> dict[str, Any] | None:
        baseline = self.baseline or next(iter(self.score_models), None)
        given = {"baseline": baseline, "margin": self.margin, "metrics": [*self.metrics] or None}
        return {key: value for key, value in given.items() if value is not None} or None

    def assumed_probabilistic(self, scale: Scale) -> list[str]:
        """The models that are judged at 0.5, and not at the threshold that suits the others."""
        unset = (m for m in scale.probabilistic if self.assumes_threshold)
        return [m for m in unset if self._own_thresholds.keys().isdisjoint((m, m.split("@")[0]))]

    def _about_scores(self, scale: Scale) -> dict[str, Any]:
        production = self.thresholds[0] if self.thresholds else scale.threshold
        # A decision was the first column's. The other columns are judged by their scores.
        is_decided = self.decision is not None or self.task == "multiclass"
        by_score = self.score_models[1:] if is_decided else ["default"]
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


def _as_options(problems: str) -> str:
    problems = re.sub(rf"(?m)^evaluations\.{NAME}(: |\.(predictions\.)?)", "", problems)
    for key, option in _OPTION_OF_KEY.items():
        problems = re.sub(rf"(?m)`{key}`|^{key}(?=:)", option, problems)
    problems = re.sub(r"`task: (\w+)`", r"--task \1", problems)
    problems = problems.replace("`score_range`", "the scores' range")
    problems = problems.replace(" or `labels.amount`", "").replace("`costs`", "a cost")
    return problems.replace("; change one of them", "")
