"""What discovery says about one key of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from streameval.diagnosis.discovery.survey import Column


class Basis(Enum):
    FOUND = auto()
    """The sample bears it out."""
    GUESS = auto()
    """It is the likeliest value, and a person should check it."""
    MISSING = auto()
    """The evaluation needs the key, and the sample suggests no value."""
    OPTIONAL = auto()
    """It may help, and is left for a person to turn on."""

    @classmethod
    def of(cls, is_found: bool) -> "Basis":
        return cls.FOUND if is_found else cls.GUESS


@dataclass(frozen=True)
class Choice:
    key: str
    """Within the evaluation, as in `predictions.score`."""
    value: object
    basis: Basis
    reason: str
    """Whole sentences. They name fields and classes, and quote no other value."""
    evidence: float = 0
    """For a score, how well it tells the labels at the least, up to 1."""


@dataclass(frozen=True)
class Reading:
    """One way to read a label and what predicts it."""

    choices: Sequence[Choice]
    label: Column | None
    """None if no field holds one."""
    predictor: Column | None
    """The score, the scores or the decision. None if no field could be."""
    evidence: float
    """How well the one tells the other at the least, up to 1. It is 0 if that may be chance."""
    merit: float
    """The evidence, with what the fields' names and ranges add to it or take from it."""
