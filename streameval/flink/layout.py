"""What the job and its reader must agree on."""

import json
import math
from functools import cached_property

import numpy as np
import xxhash

from streameval.config.evaluation import Evaluation
from streameval.config.flink import Flink
from streameval.core.bins import Bins
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.timeline.tiers import finest_step
from streameval.core.windows import nested, usual_step
from streameval.flink.families import families_of

FORMAT_VERSION = 2
HEARTBEAT = "heartbeat"
"""The stream of the progress row that carries the job's clock."""
ACCEPTED, SKIPPED = "accepted", "skipped"
"""What became of a record that was not rejected."""
READ = "read"
"""In place of a verdict, on the progress row that counts all the records of a partition."""


class Layout:
    """The cells of an evaluation's job: their time steps, score bins and fingerprint."""

    def __init__(self, name: str, settings: Evaluation, flink: Flink) -> None:
        self.name, self.settings, self.flink = name, settings, flink
        self.families = families_of(settings)
        self.segments = sorted(settings.predictions.segments)
        """The job numbers them from 1."""
        production, thresholds = settings.production, settings.all_thresholds
        self.bins = Bins.covering(settings.score_range, thresholds, production.inclusive)
        is_all_logged = production.is_logged and not production.own
        self.cuts = Bins(np.array([] if is_all_logged else thresholds), production.inclusive)
        """The bins of segment values and of the timeline, which only have to tell what production
        did. The fine grid would multiply their cells by a hundred."""
        lengths = settings.window_lengths.values()
        self.usual_steps = {length: usual_step(length, settings.label_wait) for length in lengths}
        self.step = math.gcd(*nested(self.usual_steps).values())
        self.timeline_step = finest_step(lengths)

    @cached_property
    def state_ttl(self) -> int:
        """The longest that can pass between the first and the last change to one cell."""
        retention = self.settings.rules.retention(self.settings.max_lateness)
        return retention + self.step + CLOCK_TOLERANCE + self.flink.max_lag

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides which cell a prediction is counted in."""
        settings, production = self.settings, self.settings.production
        logged = [production.flagged, settings.passed_values, [name for name, _ in production.own]]
        return _hash(
            *self._meaning(FORMAT_VERSION, self.step),
            [self.timeline_step, self.cuts.edges.tolist()],
            [self.weighing_keys, settings.has_score, logged if production.is_logged else None],
        )

    @cached_property
    def format_1_fingerprints(self) -> set[str]:
        """Those of a job of the first format, from before or after steps were made to nest."""
        if self.weighing_keys or self.settings.production.is_logged:
            return set()
        steps = self.step, math.gcd(*self.usual_steps.values())
        return {_hash(*self._meaning(1, step)) for step in steps}

    def can_read(self, fingerprint: str) -> bool:
        return fingerprint == self.fingerprint or fingerprint in self.format_1_fingerprints

    @property
    def weighing_keys(self) -> list[str]:
        return [
            f"{name}.{key}"
            for name, stream in self.settings.streams.items()
            for key in ("weight", "outcome_weight", "amount")
            if getattr(stream, key, None) is not None
        ]

    def _meaning(self, version: int, step: int) -> list[object]:
        settings, negative = self.settings, self.settings.negative_values
        return [
            [version, self.name, step],
            [settings.positive_when, self.bins.edges.tolist()],
            [self.segments, self.cuts.edges.tolist() if self.segments else None],
            [sorted({*settings.positive}), None if negative is None else sorted({*negative})],
            [settings.label_wait, settings.missing_label, settings.window_by],
        ]


def _hash(*meaning: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(meaning).encode())
