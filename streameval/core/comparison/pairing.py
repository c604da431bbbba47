"""Which predictions of one id are compared with each other.

Pairing every two versions would cost their square. So versions are ranked, and a prediction is an
*anchor* if few better-ranked versions scored its id. Each anchor is paired with every prediction
that ranks below it.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streameval.core.dictionary import Name, Term
from streameval.core.events import expand_ranges
from streameval.core.matching import SortedRows
from streameval.core.types import Array, Ints, Mask

ANCHORS = 4
"""For each id. Up to one more version than this, every two are paired."""


class Scorings(NamedTuple):
    """Predictions, sorted by id and time."""

    id: Ints
    time: Ints
    rank: Ints
    """Of their model versions. The lowest is the best."""

    def take(self, rows: Ints | Mask) -> "Scorings":
        return Scorings(self.id[rows], self.time[rows], self.rank[rows])


class Ranking(Struct, frozen=True, omit_defaults=True):
    """The order of model versions: the configured baseline, then the others, then the shadows.

    It goes by names alone, so that it cannot depend on the order in which events arrive.
    """

    baseline: str | None = None
    shadows: tuple[str, ...] = ()

    def key(self, name: Name) -> tuple[bool, bool, tuple[str, int, str]]:
        is_baseline = self.baseline is not None and is_among(name, [self.baseline])
        return not is_baseline, is_among(name, self.shadows), name_order(name)

    def ranks(self, codes: Array, terms: Mapping[int, Term]) -> Ints:
        """The rank of each model version's code, among those given."""
        present = np.flatnonzero(np.bincount(codes)).tolist()
        # The name of a final prediction may be forgotten. It ranks last.
        named = [code for code in present if code in terms]
        rank_of_code = np.full(present[-1] + 1, len(named))
        named.sort(key=lambda code: self.key(terms[code].name))
        rank_of_code[named] = np.arange(len(named))
        return rank_of_code[codes]


def label_of(name: Name) -> str:
    """A model version as settings and queries spell it."""
    return "@".join(filter(None, name))


def is_among(name: Name, spellings: Collection[str]) -> bool:
    return name[0] in spellings or label_of(name) in spellings


def name_order(name: Name) -> tuple[str, int, str]:
    """Version 9 comes before version 10."""
    return name[0], len(name[1]), name[1]


def pair_up(scorings: Scorings, counted: Ints, wait: int) -> tuple[Ints, Ints]:
    """Each pair's anchor and partner, which are at most `wait` apart, as places in `counted`.

    The rows outside `counted` are duplicates or final. They still decide who is an anchor, so that
    the pairs of the others do not change when a prediction becomes final.

    >>> scorings = Scorings(np.array([1, 1, 1, 2]), np.zeros(4, int), np.array([2, 0, 1, 0]))
    >>> [rows.tolist() for rows in pair_up(scorings, np.arange(4), wait=60)]
    [[1, 1, 2], [0, 2, 0]]
    """
    own = scorings.take(counted)
    anchors = np.flatnonzero(_are_anchors(own, scorings, wait) & (own.rank < own.rank.max()))
    first, stop = SortedRows(own.id, own.time).within(wait, own.id[anchors], own.time[anchors])
    anchors, partners = np.repeat(anchors, stop - first), expand_ranges(first, stop - first)
    below = own.rank[partners] > own.rank[anchors]
    return anchors[below], partners[below]


def _are_anchors(own: Scorings, rivals: Scorings, wait: int) -> Mask:
    crowded = np.bincount(rivals.id) > ANCHORS + 1
    rivals, unsure = rivals.take(crowded[rivals.id]), np.flatnonzero(crowded[own.id])
    outranked_by = np.zeros(len(own.id), np.int64)
    for rank in np.unique(rivals.rank):
        unsure = unsure[(own.rank[unsure] > rank) & (outranked_by[unsure] < ANCHORS)]
        if not len(unsure):
            break
        rival = rivals.take(rivals.rank == rank)
        first, stop = SortedRows(rival.id, rival.time).within(
            wait, own.id[unsure], own.time[unsure]
        )
        outranked_by[unsure] += stop > first
    return outranked_by < ANCHORS
