"""The option of `streameval evaluate` that stands for each key of a configuration."""

from typing import Any, ClassVar

from pydantic import ValidationError

from streameval.config.evaluation import Evaluation
from streameval.config.loading import explained_errors
from streameval.config.values import Spell, as_key
from streameval.errors import ConfigError

_SAME_NAME = (
    *("task", "classes", "positive", "negative", "flagged", "passed", "threshold", "score_range"),
    *("alerts.min_recall", "alerts.min_precision", "compare.baseline", "compare.margin"),
    *("predictions.score", "predictions.scores", "predictions.decision", "predictions.label"),
    *("predictions.amount", "predictions.weight", "predictions.time_unit", "positive_when"),
    *("predictions.entity", "time_unit", "weight", "time"),
)
_OPTIONS = {key: "--" + key.rpartition(".")[2].replace("_", "-") for key in _SAME_NAME} | {
    "costs": "a cost",
    "costs.fp": "--cost-fp",
    "costs.fn": "--cost-fn",
    "compare": "a comparison",
    "compare.metrics": "--metric",
    "predictions.segments": "--segment",
    "thresholds": "--threshold",
    "windows": "--window",
}


def as_option(key: str, value: object = None) -> str:
    """The `Spell` of the command line.

    >>> as_option("task", "multilabel"), as_option("limits.max_classes")
    ('--task multilabel', '`limits.max_classes` (in a configuration for `streameval replay`)')
    """
    if key not in _OPTIONS:
        return f"{as_key(key, value)} (in a configuration for `streameval replay`)"
    return _OPTIONS[key] if value is None else f"{_OPTIONS[key]} {value}"


class _FromOptions(Evaluation):
    spell: ClassVar[Spell] = staticmethod(as_option)


def evaluation_of(settings: dict[str, Any]) -> Evaluation:
    """One whose messages name options. Raises `ConfigError`, which does too."""
    try:
        return _FromOptions.model_validate(settings)
    except ValidationError as error:
        lines = (f"{_option_at(location)}{cause}" for location, cause in explained_errors(error))
        raise ConfigError("\n".join(dict.fromkeys(lines))) from None


def _option_at(location: tuple[str | int, ...]) -> str:
    keys = (".".join(map(str, location[:end])) for end in range(len(location), 0, -1))
    return next((f"{_OPTIONS[key]}: " for key in keys if key in _OPTIONS), "")
