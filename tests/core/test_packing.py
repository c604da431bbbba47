import tracemalloc

import numpy as np

from streameval.core.packing import packed, unpacked
from streameval.core.tally import Tally


def test_packed_cells_hold_no_more_memory_than_their_length():
    cells = Tally(np.zeros((4, 50_000), np.int64), np.ones((4, 50_000)))
    tracemalloc.start()
    try:
        chunk = packed(cells)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < len(chunk) + 10_000
    assert np.array_equal(unpacked(chunk).sums, cells.sums)
