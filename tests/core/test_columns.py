"""The quick routes of bins and lists give what the plain ones do."""

import numpy as np
import pytest

from streameval.core.bins import Bins
from streameval.core.lists import Lists
from streameval.core.tally import number_cells


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("ends", [(0, 1), (-7.5, 1500), (0.499, 0.501), (-1e308, 1e308)])
def test_a_scores_bin_is_the_number_of_edges_that_it_passes(ends, inclusive):
    bins = Bins.covering(ends, [0.5], inclusive)
    edges, share = bins.edges, np.random.default_rng(0).random(20_000)
    beside = [np.nextafter(edges, side) for side in (-np.inf, np.inf)]
    anywhere = ends[0] * share + ends[1] * (1 - share)
    scores = np.concatenate([edges, *beside, anywhere, [-np.inf, np.inf, np.nan]])
    expected = np.searchsorted(edges, scores, side="right" if inclusive else "left")
    assert bins.of(scores).tolist() == expected.tolist()


@pytest.mark.parametrize("lengths", [[3], [0, 3], [0, 1], [2, 4], [0, 2, 3], [0]])
def test_lists_keep_their_items_in_any_order(lengths):
    rng = np.random.default_rng(0)
    plain = [rng.integers(99, size=length).tolist() for length in rng.choice(lengths, 40)]
    items = np.array([item for row in plain for item in row])
    rows = rng.integers(40, size=60)
    picked = Lists.of(items, np.array([len(row) for row in plain]))[rows]
    assert picked.flat.tolist() == [item for row in rows for item in plain[row]]


def test_lists_of_one_length_may_be_picked_from_among_others():
    lists = Lists.of(np.arange(6), np.array([1, 2, 1, 2]))
    assert lists[np.array([3, 1])].flat.tolist() == [4, 5, 1, 2]


@pytest.mark.parametrize("seed", range(20))
def test_cells_are_numbered_in_the_order_of_their_keys(seed):
    rng = np.random.default_rng(seed)
    kinds = [
        np.full(500, 7),
        rng.integers(200, size=500).astype(np.uint8),
        rng.integers(-3, 3, 500) * 300,
        1_790_000_000 + 5 * rng.integers(12, size=500),
        rng.integers(9, size=500) << 32 | 3 << 12 | rng.integers(4, size=500),
        rng.integers(2**40, size=500),
    ]
    keys = [kinds[kind] for kind in rng.integers(len(kinds), size=4)]
    cell, examples = number_cells(keys)
    expected = np.unique(np.array(keys, np.int64), axis=1, return_inverse=True)[1]
    assert cell.tolist() == expected.ravel().tolist()
    assert cell[examples].tolist() == list(range(len(examples)))
