"""An evaluation's task, the keys that go with each, and the names of its classes."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from streameval.config.labels import composed, label_text
from streameval.config.values import OneOrMore, Spell
from streameval.core.rules import Task

MOST_CLASSES = 10_000
_LONGEST_NAME = 200

_TASKS_OF_KEY: dict[str, tuple[Task, ...]] = {
    "classes": ("multiclass", "multilabel"),
    "alerts.classes": ("multiclass", "multilabel"),
    "predictions.scores": ("multiclass", "multilabel"),
    "predictions.score": ("binary", "multiclass"),
    "class_thresholds": ("multilabel",),
    "threshold": ("binary", "multilabel"),
    "missing_label: negative": ("binary", "multilabel"),
    "positive": ("binary",),
    "negative": ("binary",),
    "flagged": ("binary",),
    "passed": ("binary",),
    "predictions.threshold": ("binary",),
    "predictions.amount": ("binary",),
    "labels.amount": ("binary",),
    "costs": ("binary",),
    "examples": ("binary", "multiclass"),
    "compare": ("binary", "multiclass"),
    "flink": ("binary",),
}


@dataclass(frozen=True)
class ClassKeys:
    """The text by which each class is counted: its label text, unless two listed ones share that.

    >>> keys = ClassKeys(["a", "A", "Other"])
    >>> keys.of(" A"), keys.of("OTHER"), keys.names
    ('A', 'other', {'a': 'a', 'A': 'A', 'other': 'Other'})
    """

    listed: Sequence[str] = ()

    @cached_property
    def shared(self) -> set[str]:
        """The label texts that several of the classes have."""
        return {text for text, count in Counter(map(label_text, self.listed)).items() if count > 1}

    @cached_property
    def names(self) -> dict[str, str]:
        """How each listed class is spelled, by its key."""
        return {self.of(name): name for name in self.listed}

    def of(self, value: str | float) -> str:
        text = label_text(value)
        return composed(str(value).strip()) if text in self.shared else text


def check_task(task: Task, given: Set[str], spell: Spell) -> None:
    """Raises ValueError for a key that would mean nothing, or one that is lacking."""
    for key, tasks in _TASKS_OF_KEY.items():
        if key in given and task not in tasks:
            needed = " or ".join(spell("task", each) for each in tasks)
            raise ValueError(f"{spell(key)} needs {needed}, not {task}")
    if task == "binary":
        return
    score, scores, decision = (spell(f"predictions.{k}") for k in ("score", "scores", "decision"))
    if "predictions.scores" in given:
        if "predictions.score" in given:
            raise ValueError(f"set either {scores} or {score}, not both")
    elif "predictions.decision" not in given:
        raise ValueError(f"{spell('task', task)} needs {scores} or {decision}")
    elif idle := given & {"threshold", "class_thresholds"}:
        raise ValueError(f"{spell(min(idle))} needs {scores} to apply to")


def _spelled(given: object) -> object:
    if isinstance(given, str):
        return given.strip()
    return label_text(given) if isinstance(given, int | float) else given


def _checked_names(names: tuple[str, ...]) -> tuple[str, ...]:
    seen = set()
    for name in names:
        text = label_text(name)
        if not 0 < len(text) <= _LONGEST_NAME or not name.isprintable() or text == "__other__":
            raise ValueError(
                f"{name[:50]!r} cannot name a class; "
                f"write up to {_LONGEST_NAME} printable characters, other than __other__"
            )
        if composed(name) in seen:
            raise ValueError(f"{name!r} comes twice; list it once")
        seen.add(composed(name))
    return names


_ClassName = Annotated[
    str, BeforeValidator(_spelled), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
ClassNames = Annotated[
    OneOrMore[_ClassName],
    Field(min_length=1, max_length=MOST_CLASSES),
    AfterValidator(_checked_names),
]
