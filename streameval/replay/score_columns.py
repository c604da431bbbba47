"""A table with several models' columns, read as one prediction for each model in each row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streameval.core.types import Array, Ints
from streameval.decoding.columns import Decoded
from streameval.decoding.decoder import Decoder
from streameval.decoding.plan import StreamSpec
from streameval.engine.admission import Arrival

_ANSWERS = ("score", "scores", "decision")


class Rivals:
    """Reads a table's further models' columns, and gives the predictions of one row one id."""

    def __init__(self, specs: Sequence[StreamSpec]) -> None:
        self._decoders = [Decoder(spec) for spec in specs]
        self.paths = {
            key: [spec.paths[key] for spec in specs if key in spec.paths]
            for key in (_ANSWERS if specs else ())
        }
        self.rows = 0

    def beside(self, first: Arrival) -> list[Arrival]:
        """The first column's arrival, and those of the others."""
        if not self._decoders:
            return [first]
        found, whole = [first.decoded], first.decoded.record
        for decoder in self._decoders:
            found.append(_with_new_rejections(decoder.decode(first.records), whole))
            whole = np.intersect1d(whole, found[-1].record)
        start, self.rows = self.rows, self.rows + len(first.records)
        return [replace(first, decoded=_numbered(decoded, start)) for decoded in found]


def _numbered(decoded: Decoded, start: int) -> Decoded:
    unanswered = decoded.unanswered and _numbered(decoded.unanswered, start)
    return replace(decoded, ids=_ids(start + decoded.record), unanswered=unanswered)


def _ids(rows: Ints) -> Array:
    """An odd factor spreads the numbers as a hash would, and no two collide."""
    numbers = rows.astype(np.uint64)
    return np.stack([numbers * np.uint64(0x9E3779B97F4A7C15), numbers], axis=1)


def _with_new_rejections(decoded: Decoded, whole: Ints) -> Decoded:
    """A row is reported once. One that was whole so far can only fail by this model's answer."""
    lost = set(np.setdiff1d(whole, decoded.record).tolist())
    examples = [example for example in decoded.rejections if example.record in lost]
    rejected = Counter(example.reason for example in examples)
    # Past the examples, which are limited, the rows are taken to fail as most of those do.
    for reason, _ in (rejected or decoded.rejected).most_common(1):
        rejected[reason] += len(lost) - len(examples)
    remarks = [remark for remark in decoded.remarks if remark.field in _ANSWERS]
    return replace(decoded, rejected=+rejected, rejections=examples, remarks=remarks)
