"""Rushes of misses: one attack that was missed whole, and no fault of the model.

A model that breaks turns hits into misses, while an attack adds misses to the usual hits.
"""

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.series import Series
from streameval.core.types import DAY, HOUR, Floats, Ints, Mask

LONGEST_RUSH = 40
"""In the finest steps: twenty minutes."""
_LENGTHS = np.array([1, 2, 4, 8, 16, 32])
_KNOWN_FOR = 120
"""In the finest steps. With less than this hour behind it, a stream has no usual pace."""
_LEAST_RUSH = 1.5
"""Times the usual volume. Traffic rises by less than this from one hour to the next, so a smaller
rush must have kept the usual hits."""
_FAR_MORE = 4.0
"""The evidence, as a Poisson log-likelihood ratio, that a count is above its usual pace."""


def rushes(series: Series, row: int, start: int, usual_rate: float, step: int) -> Mask:
    """For each step, whether it is in a rush. Only those from an edge on are looked at."""
    edges, found = series.edges, np.zeros(series.end + 1, np.int64)
    last = np.arange(start + 1, series.end + 1)
    first, last = np.broadcast_arrays(np.maximum(last - _LENGTHS[:, None], 0), last)
    length = edges[last] - edges[first]
    is_short = (length <= LONGEST_RUSH * step) | ((last - first == 1) & (length <= HOUR))
    sample = series.own.between(row, first[is_short], last[is_short])
    has_misses = sample.misses > 0
    first, last = first[is_short][has_misses], last[is_short][has_misses]
    hit, miss = series.weights.of(row)
    hits, misses = sample.hits[has_misses] / hit, sample.misses[has_misses] / miss
    usual_hits = _usual_hits(series, row, first, last, step)
    usual = usual_hits / hit, usual_hits * (1 / usual_rate - 1) / miss
    is_rush = _is_far_more(hits + misses, usual[0] + usual[1]) & ~_is_far_more(hits, usual[0])
    is_large = hits + misses >= _LEAST_RUSH * (usual[0] + usual[1])
    is_rush &= is_large | ~_is_far_more(usual[0], hits)
    np.add.at(found, first[is_rush], 1)
    np.add.at(found, last[is_rush], -1)
    return np.asarray(found.cumsum()[:-1] > 0)


def _is_far_more(count: Floats, usual: Floats) -> Mask:
    evidence = count * np.log(np.maximum(ratio(count, usual), 1)) - (count - usual)
    return np.asarray((count > usual) & (evidence >= _FAR_MORE))


def _usual_hits(series: Series, row: int, start: Ints, end: Ints, step: int) -> Floats:
    """What periods would have had at the pace of the hour before, or of the day before if that
    is more. NaN where too little came before."""
    edges = series.edges
    begun = int((series.lineage.count[row] > 0).argmax())
    paces = []
    for span in (_KNOWN_FOR * step, DAY):
        first = np.clip(edges.searchsorted(edges[start] - span, side="right") - 1, begun, None)
        first = np.minimum(first, start)
        paces.append(
            ratio(series.everything.between(row, first, start).hits, edges[start] - edges[first])
        )
    is_known = edges[start] - edges[begun] >= _KNOWN_FOR * step
    return np.where(is_known, np.fmax(*paces) * (edges[end] - edges[start]), np.nan)
