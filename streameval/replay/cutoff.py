"""`--at`: later events are not read, so they are neither accepted nor rejected."""

from dataclasses import replace
from typing import Any

import numpy as np

from streameval.core.types import Mask
from streameval.decoding.decoder import Decoder
from streameval.decoding.fields import selected
from streameval.decoding.frame import gather
from streameval.decoding.plan import StreamSpec
from streameval.engine.admission import Arrival
from streameval.sources.protocol import Records


class Cutoff:
    """Leaves out one stream's events after an instant."""

    def __init__(self, at: int, spec: StreamSpec) -> None:
        self._at, self._decoder, self._dates = at, Decoder(spec), Decoder(spec.only("time"))

    def apply(self, arrival: Arrival) -> Arrival:
        records, decoded = arrival.records, arrival.decoded
        if decoded.rejected or decoded.remarks:
            dates = self._dates.decode(records)
            keep = np.ones(len(records), np.bool_)
            keep[dates.record] = False
            keep[dates.record[dates.time <= self._at]] = True
            if not keep.all():
                records = _some_records(records, keep)
                decoded = self._decoder.decode(records)
        return Arrival(arrival.stream, records, selected(decoded, decoded.time <= self._at))


def _some_records(records: Records, keep: Mask) -> Records:
    positions = np.flatnonzero(keep).tolist()
    columns: dict[str, Any] = {
        name: gather(column, positions)
        for name, column in vars(records).items()
        if name != "partition" and column is not None
    }
    return replace(records, **columns)
