"""The names of an evaluation's model versions, segment values and classes, and which are shown.

Up to a dictionary's large capacity, every name is counted under a code of its own. The limits apply
only to what a report shows, so which names are `__other__` does not depend on how events were read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.config.root import Limits
from streameval.core.dictionary import OTHER, Dictionary, Name, Term, folded
from streameval.core.events import UNLISTED, fingerprint
from streameval.core.rules import GRACE
from streameval.core.timeline.cells import BY_CLASS, Legend, segment_group
from streameval.core.types import DAY, LONG_AGO, Array, Ints
from streameval.engine.report import Counts, ModelVersion, Segment
from streameval.state.manifest import Manifest

_CAPACITY = 10_000
"""Names in one dictionary. It bounds memory when a field holds free text or an id."""


@dataclass
class SavedSegment:
    number: int
    """Stands for the segment in events and cells. It is never reused."""
    values: Dictionary = field(default_factory=Dictionary)
    path: Any = None
    removed_at: int | None = None
    """The watermark when it left the configuration."""


@dataclass
class SavedNames:
    models: Dictionary = field(default_factory=Dictionary)
    segments: dict[str, SavedSegment] = field(default_factory=dict)
    last_segment: int = 0
    classes: Dictionary = field(default_factory=Dictionary)
    merged_models: dict[int, Term] = field(default_factory=dict)
    """The one code, if any, under which `all` has summed the versions that are past the limit."""


class Names:
    """The dictionaries of one evaluation. A removed segment is still counted for the grace."""

    def __init__(self, manifest: Manifest, settings: Evaluation, limits: Limits) -> None:
        self._saved = saved = manifest.section("names", SavedNames)
        self._settings, self._limits = settings, limits
        self.models, self.segments, self.classes = saved.models, saved.segments, saved.classes
        self.task, self.max_classes = settings.task, limits.max_classes
        for name, path in settings.predictions.segments.items():
            if name not in saved.segments:
                saved.last_segment += 1
                saved.segments[name] = SavedSegment(saved.last_segment)
            saved.segments[name].path, saved.segments[name].removed_at = path, None

    @property
    def removed_segments(self) -> dict[str, Any]:
        """Their paths, by name."""
        configured = self._settings.predictions.segments
        return {n: s.path for n, s in self.segments.items() if s.path and n not in configured}

    def encode_models(self, names: Sequence[Name], name_of_row: Ints, time: Ints) -> Ints:
        return self.models.encode(names, name_of_row, time, _capacity(self._limits.max_models))

    def encode_values(
        self, segment: str, values: Sequence[Name], value_of_row: Ints, time: Ints
    ) -> Ints:
        capacity = _capacity(self._limits.max_segment_values)
        return self.segments[segment].values.encode(values, value_of_row, time, capacity)

    def encode_classes(
        self, names: Sequence[str], name_of_item: Ints, time: Ints, are_labels: bool
    ) -> Array:
        """A class that finds no room keeps a code of its own, so that a hit is told from a miss.

        Labels have more room, which free text among the predictions cannot take.
        """
        limit = self.max_classes
        capacity = _capacity(limit) + len(self._settings.class_names) + (limit + 1) * are_labels
        codes = self.classes.encode([(name,) for name in names], name_of_item, time, capacity)
        if (other := self.classes.code_of((OTHER,))) is not None:
            unlisted = np.array([UNLISTED | fingerprint(name) for name in names], np.int64)
            codes = np.where(codes == other, unlisted[name_of_item], codes)
        return codes.astype(np.uint32)

    def expire(self, watermark: int, unseen_since: int, counts: Sequence[Counts[Any]]) -> None:
        """Retires the names that no window counts, with no prediction since the given time."""
        kept = watermark - self._settings.keep_timeline, _CAPACITY
        self.models.retire(self.models.unseen_since(unseen_since) - _counted_models(counts), *kept)
        # A label can come a whole wait before its prediction.
        if unseen := self.classes.unseen_since(unseen_since - self._settings.label_wait):
            found = (np.unique(c.aggregate.class_codes(c.cells)).tolist() for c in counts)
            self.classes.retire(unseen.difference(*found), *kept)
        for name, segment in list(self.segments.items()):
            if unseen := segment.values.unseen_since(unseen_since):
                segment.values.retire(unseen - _counted_values(counts, segment.number), *kept)
            if name not in self._settings.predictions.segments:
                if segment.removed_at is None:
                    segment.removed_at = watermark
                if watermark >= segment.removed_at + GRACE:
                    del self.segments[name]

    def merge_models(
        self, watermark: int, unseen_since: int, counts: Sequence[Counts[Any]]
    ) -> tuple[set[int], int] | None:
        """The versions whose counts are now to be summed, and the code of their sum.

        Those are idle and past the limit, and only `all` counts them. Nothing leaves that window,
        so they would never be shown again. They retire once their cells are gone.
        """
        limit, idle_before = self._limits.max_models, self._idle_before(watermark)
        if len(self.models.terms) <= limit:
            return None
        endless = [c for c in counts if c.window.length is None and c.aggregate.keeps_models_live]
        terms = self.models.ranked(_counted_models(endless), idle_before)
        hidden = [code for code, term in terms.items() if term.name[0] != OTHER][limit:]
        codes = self.models.unseen_since(min(unseen_since, idle_before)).intersection(hidden)
        codes -= _counted_models([c for c in counts if c.window.length is not None])
        if not codes:
            return None
        first = min(terms[code].first_seen for code in codes)
        last = max(terms[code].last_seen for code in codes)
        if not (merged := self._saved.merged_models):
            self.models.last_code += 1
            merged[self.models.last_code] = Term((OTHER, OTHER), first, last)
        (into,) = merged
        merged[into] = merged[into].spanning(first, last)
        return codes, into

    def legend(self) -> Legend:
        segments = {name: self.segments[name] for name in self._settings.predictions.segments}
        return Legend(
            models=self.models.every_term,
            segments={name: segment_group(each.number) for name, each in segments.items()},
            values={segment_group(s.number): s.values.every_term for s in segments.values()}
            | {BY_CLASS: self.classes.every_term},
        )

    def shown_models(
        self, watermark: int | None, counts: Sequence[Counts[Any]]
    ) -> tuple[ModelVersion, ...]:
        """Those that have a count, or a prediction whose outcome has yet to enter the windows."""
        live = _counted_models([c for c in counts if c.aggregate.keeps_models_live])
        delay = self._settings.rules.shortest_delay
        if delay:
            delay += max(c.window.step for c in counts if c.aggregate.keeps_models_live)
        entered = LONG_AGO if watermark is None else watermark - delay
        live |= {code for code, term in self.models.terms.items() if term.last_seen > entered}
        terms = self.models.ranked(live, self._idle_before(watermark))
        terms |= {code: term for code, term in self._saved.merged_models.items() if code in live}
        return tuple(
            ModelVersion(
                name,
                tuple(codes),
                min(terms[code].first_seen for code in codes),
                max(terms[code].last_seen for code in codes),
            )
            for name, codes in folded(terms, self._limits.max_models).items()
        )

    def shown_segments(
        self, watermark: int | None, counts: Sequence[Counts[Any]]
    ) -> dict[str, Segment]:
        shown = {}
        for name in self._settings.predictions.segments:
            segment = self.segments[name]
            live = _counted_values(counts, segment.number)
            terms = segment.values.ranked(live, self._idle_before(watermark))
            shown[name] = Segment(segment.number, terms, self._limits.max_segment_values)
        return shown

    def _idle_before(self, watermark: int | None) -> int:
        return LONG_AGO if watermark is None else watermark - DAY


def _capacity(limit: int) -> int:
    return max(_CAPACITY, 2 * limit)


def _counted_models(counts: Sequence[Counts[Any]]) -> set[int]:
    return {code for series in counts for code in series.cells.models}


def _counted_values(counts: Sequence[Counts[Any]], number: int) -> set[int]:
    found = (np.unique(c.aggregate.segment_codes(c.cells, number)).tolist() for c in counts)
    return {code for codes in found for code in codes}
