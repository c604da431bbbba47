"""The fields that may be a binary model's score, and which of them tells the labels best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log10

import numpy as np

from streameval.core.types import Floats, Ints, Mask
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.diagnosis.discovery.separation import Separation, ranking
from streameval.diagnosis.discovery.survey import Column, Survey
from streameval.diagnosis.messages import listed

_LARGEST_SCORE = 10_000
_LARGEST_LOGIT = 50
_FEWEST_LEVELS = 10
"""Whole numbers with fewer values than this are a flag or a category."""
_CLOSE = 0.1
"""A field whose merit is this near to the best one's makes the choice a guess."""


@dataclass(frozen=True, eq=False)
class Score:
    """A field of numbers, or an expression of one."""

    path: str
    numbers: Floats
    source: Column
    is_turned: bool = False
    """Whether the field itself is the other class's score."""

    @cached_property
    def range(self) -> tuple[float, float]:
        """Without the odd marker, such as -1."""
        low, high = np.nanquantile(self.numbers, [0.02, 0.98])
        return float(low), float(high)

    @property
    def is_probability(self) -> bool:
        return self.range[0] >= 0 and self.range[1] <= 1

    @property
    def is_input(self) -> bool:
        return bool(self.source.words & names.INPUT)

    @property
    def is_named(self) -> bool:
        return bool(self.source.words & names.SCORE) and not self.is_input

    @cached_property
    def prior(self) -> float:
        """What speaks for it before any label is seen, on the scale of a separation's strength."""
        is_named_itself = self.is_named and self.source.is_named(names.SCORE)
        merit = 0.15 * self.is_probability + 0.2 * self.is_named + 0.05 * is_named_itself
        # Of two classes' scores, the positive one's is second, or says so.
        words = {*names.words_of(self.path)}
        merit += 0.02 * (
            self.path.endswith("[1]") or "'1'" in self.path or bool(words & names.POSITIVE)
        )
        merit -= 0.15 * self.is_input + 0.05 * self.is_turned + 0.01 * self.path.startswith("if(")
        return merit - float(np.isnan(self.numbers).mean())


@dataclass(frozen=True)
class Rated:
    score: Score
    separation: Separation

    @property
    def merit(self) -> float:
        # Among the unproven, one that points the right way is still the better guess.
        lean = 0.1 * self.separation.strength * (self.separation.error < 0.25)
        return (self.separation.evidence or lean) + self.score.prior


def scores_of(predictions: Survey, columns: Sequence[Column]) -> list[Score]:
    found = []
    for column in filter(_may_be_score, columns):
        score = Score(column.path, column.numbers, column)
        found.append(score)
        if score.is_probability:
            found.append(Score(f"complement({column.path})", 1 - score.numbers, column, True))
            found += _of_the_winner(score, predictions)
    return found


def rated(scores: Sequence[Score], rows: Ints, is_positive: Mask) -> list[Rated]:
    """The best first. `is_positive` is the label of each of these rows of the predictions."""
    found = (Rated(score, ranking(score.numbers[rows], is_positive)) for score in scores)
    # With no evidence, only a field that looks like a score is worth a guess.
    kept = (r for r in found if r.separation.evidence or r.score.is_named or r.score.prior > 0.1)
    return sorted(kept, key=lambda one: -one.merit)


def score_choices(ranked: Sequence[Rated], labels: str, doubt: str) -> Iterator[Choice]:
    """The score, and its range if it needs one.

    `labels` says what it was tested on, and `doubt` is a reason to make it a guess.
    """
    best, score = ranked[0], ranked[0].score
    margin = _CLOSE if score.is_named else 2 * _CLOSE
    close = (other for other in ranked[1:] if other.merit > best.merit - margin)
    rivals = [other for other in close if not _rank_alike(score, other.score)]
    if best.separation.evidence:
        reason = f"It tells {labels} apart, with an AUC of {best.separation.auc:.2f}."
        if not (score.is_named or score.is_probability) or score.is_input:
            reason += " But it looks like a feature, and not like a score."
    else:
        reason = "By its name and range alone: the sample cannot show that it tells the labels."
    if score.is_turned:
        reason += " The field is the other class's score."
    reason += doubt
    if rivals:
        reason += f" It could also be {listed((r.score.path for r in rivals), most=3)}."
    if (lacking := np.isnan(score.numbers).mean()) >= 0.01:
        reason += f" {lacking:.0%} of the sampled predictions lack it."
    is_clear = (score.is_named or score.is_probability) and not (score.is_input or rivals or doubt)
    basis = Basis.of(best.separation.evidence > 0 and is_clear and lacking < 0.1)

    low, high = score.range
    if low < 0 and max(-low, high) < _LARGEST_LOGIT:
        reason += " Its values look like logits."
        yield Choice(
            "predictions.score", f"sigmoid({score.path})", basis, reason, best.separation.evidence
        )
        return
    yield Choice("predictions.score", score.path, basis, reason, best.separation.evidence)
    if not score.is_probability:
        end = 10 ** ceil(log10(max(-low, high)))
        start = -end if low < 0 else 0
        tenths = [start + (end - start) * n // 10 for n in range(1, 10)]
        yield Choice("score_range", [start, end], Basis.GUESS, "The sampled scores fit in this.")
        yield Choice("thresholds", tenths, Basis.FOUND, "Candidates, evenly through that range.")


def _may_be_score(column: Column) -> bool:
    numbers = column.numbers[column.has_number]
    if not len(numbers) or column.is_private or column.path in ("index", "timestamp"):
        return False
    if column.is_named(frozenset({"threshold", "cutoff"})):
        return False
    has_levels = (numbers % 1).any() or len(column.counts) >= _FEWEST_LEVELS
    return bool(has_levels and np.quantile(abs(numbers), 0.98) <= _LARGEST_SCORE)


def _of_the_winner(confidence: Score, predictions: Survey) -> Iterator[Score]:
    """A confidence that is never below a half belongs to whichever class is named beside it."""
    if confidence.range[0] < 0.5:
        return
    parent, own = confidence.path.rpartition(".")[0], confidence.path
    for column in predictions.usual():
        is_beside = column.path.rpartition(".")[0] == parent and len(column.counts) == 2
        if is_beside and not column.is_private and all(map(names.is_plain_word, column.counts)):
            tested = column.path if column.holds(str) else f"to_string({column.path})"
            by_meaning = sorted(column.counts, key=lambda text: text.lower() in names.NEGATIVE)
            for turn, (first, second) in enumerate((by_meaning, by_meaning[::-1])):
                otherwise = f"if({tested} == '{second}', complement({own}), `null`)"
                has_won = np.array([text == first for text in column.texts])
                numbers = np.where(has_won, confidence.numbers, 1 - confidence.numbers)
                path = f"if({tested} == '{first}', {own}, {otherwise})"
                yield Score(path, numbers, confidence.source, is_turned=bool(turn))


def _rank_alike(one: Score, other: Score) -> bool:
    """Whether they are one score in two forms, such as a logit and its probability."""
    both = np.isfinite(one.numbers) & np.isfinite(other.numbers)
    if one.source is other.source or both.sum() < 3:
        return True
    first, second = one.numbers[both], other.numbers[both]
    steps = np.diff(second[np.lexsort((second, first))])
    return bool((steps >= -1e-3).all() or (steps <= 1e-3).all())
