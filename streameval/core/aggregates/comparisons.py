"""What two model versions are compared on: the ids that both scored, or the time both served."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.aggregates.groups import Grouping, blocks_of
from streameval.core.axes import Axes
from streameval.core.cases import Cases
from streameval.core.class_outcomes import actual_classes, in_cells
from streameval.core.classes import NO_CODE
from streameval.core.comparison.pairing import Ranking
from streameval.core.comparison.tables import Table
from streameval.core.events import segment_numbers
from streameval.core.tally import FAMILY, SLOT, Entries, Tally, places_in
from streameval.core.types import DAY, HOUR, MINUTE, Array, Ints
from streameval.core.windows import Window, usual_step

PAIR_BLOCKS = Axes(block=None, grouping=4, anchor=2**24)
_SEGMENTS = 2**16
_CLASS_CODES = 2**20
_PERIODS_PER_WINDOW = 1440
# A period of several classes has many more cells than four, so it is this much longer.
_COARSER_WITH_CLASSES = 12


class Compared(InProduction, frozen=True, kw_only=True):
    """An aggregate whose slots have a digit for the actual class and for each predicted one."""

    tasks: ClassVar = ("binary", "multiclass")
    multiclass: bool = False

    def rivals(self, cells: Tally) -> Ints:
        return np.zeros(len(cells), np.int64)

    def _classes(self, cells: Tally, digits: int) -> Ints:
        """The slots' digits, as rows. Several classes are numbered afresh, with no gaps."""
        base = _CLASS_CODES if self.multiclass else 2
        found = np.array(np.unravel_index(cells.keys[SLOT], (base,) * digits))
        if self.multiclass:
            return np.unique(found, return_inverse=True)[1].reshape(found.shape)
        return found


class Pairs(Compared, frozen=True):
    """The joint table of the label and two versions' decisions, on the ids that both scored.

    A cell is under the partner's model code. Its family is 65,536 * the anchor's code, plus a
    segment's number. The slot's digits are the actual class, the anchor's and the partner's. In a
    segment the value's code goes before them, and several classes are only right or wrong.

    A pair takes its label and time from its earlier prediction, which is the first to be final.
    Its weight and segments are the anchor's, since a shadow may not know what action was taken.
    """

    ranking: Ranking
    kind: ClassVar = "pairs/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        if not (setup.ranking and setup.has_events):
            return []
        return [cls(setup.production, setup.ranking, multiclass=setup.rules.task != "binary")]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return [setup.longest_window]

    def entries(self, cases: Cases) -> Iterable[Entries]:
        events = cases.matches.predictions
        if (found := self._outcomes(cases)) is None:
            return
        entries, anchor, _, segment_slot = found
        family = events["model"][anchor].astype(np.int64) * _SEGMENTS
        yield replace(entries, family=family)
        for number, column in segment_numbers(events).items():
            by_value = 8 * events[column][anchor].astype(np.int64) + segment_slot
            yield replace(entries, family=family + number, slot=by_value)

    def _outcomes(self, cases: Cases) -> tuple[Entries, Ints, Ints, Ints] | None:
        """The pairs that have an outcome, with no family yet. Then for each, the rows of its
        anchor and of its earlier prediction, and its digits within a segment value."""
        matches, events = cases.matches, cases.matches.predictions
        anchor, partner = cases.pairs(self.ranking)
        if not len(anchor):
            return None
        earlier = np.minimum(anchor, partner)
        has_outcome = matches.labelled[earlier] | cases.rules.missing_is_negative
        weight = matches.weight_of(anchor, labelled_as=earlier)
        kept = has_outcome if weight is None else has_outcome & (weight > 0)
        anchor, partner, earlier = anchor[kept], partner[kept], earlier[kept]
        weight = None if weight is None else weight[kept]
        time = cases.rules.outcome_time(events["time"][earlier], matches.first_label_time[earlier])

        if self.multiclass:
            actual = matches.events["actual"][matches.latest_label[earlier]]
            old, new = events["predicted"][anchor], events["predicted"][partner]
            slot = _packed(_CLASS_CODES, *_class_digits(actual, old, new))
            segment_slot = _packed(2, np.ones(len(slot)), old == actual, new == actual)
        else:
            flagged = cases.predictions.flagged(self.production)
            slot = _packed(2, matches.positive[earlier], flagged[anchor], flagged[partner])
            segment_slot = slot
        return (
            Entries(0, time, events["model"][partner], slot, weight),
            anchor,
            earlier,
            segment_slot,
        )

    def rivals(self, cells: Tally) -> Ints:
        anchors: Ints = cells.keys[FAMILY] // _SEGMENTS
        return anchors

    def tables(self, cells: Tally, anchor: int) -> tuple[Table, Table]:
        """The anchor's table and the partner's, row for row. Takes the partner's cells."""
        return self._tables(cells.family(anchor * _SEGMENTS))

    def _tables(self, cells: Tally) -> tuple[Table, Table]:
        actual, old, new = self._classes(cells, digits=3)
        binary = not self.multiclass
        return Table(actual, old, cells.sums, binary), Table(actual, new, cells.sums, binary)

    def segment_tables(
        self, cells: Tally, anchor: int, number: int, values: Sequence[Sequence[int]]
    ) -> tuple[Table, Table]:
        """The same as arrays, by a segment's values. A value is given as the codes that it sums."""
        cells = cells.family(anchor * _SEGMENTS + number)
        code, cell = divmod(cells.keys[SLOT], 8)
        sums = cells.table((cell, 8), (places_in(values, code), len(values)))
        actual, old, new = np.unravel_index(np.arange(8), (2, 2, 2))
        return Table(actual, old, sums), Table(actual, new, sums)


class PairBlocks(Pairs, frozen=True, kw_only=True):
    """The same joint table for each block of each `Grouping`. A block of periods is one period."""

    kind: ClassVar = "pair blocks/1"
    period: int
    reach: int | None = None
    """The length of its own window, if it is not counted in the longest one."""
    by_entity: bool = False

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [
            cls(
                setup.production,
                pairs.ranking,
                multiclass=pairs.multiclass,
                period=periods.period,
                reach=periods.reach,
                by_entity="entity" in setup.fields and periods.reach is None,
            )
            for pairs in Pairs.wanted(setup)
            for periods in Periods.wanted(setup)
        ]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return [_window(setup, self.reach)]

    def entries(self, cases: Cases) -> Iterable[Entries]:
        events = cases.matches.predictions
        if (found := self._outcomes(cases)) is None:
            return
        entries, anchor, earlier, _ = found
        made_at, entity = events["time"][earlier], events["entity"][anchor]
        others = blocks_of(made_at, entity if self.by_entity else None, events["id_low"][anchor])
        for grouping, block in ((Grouping.PERIOD, made_at // self.period), *others):
            family = PAIR_BLOCKS.pack(
                block=block, grouping=grouping, anchor=events["model"][anchor]
            )
            yield replace(entries, family=family)

    def rivals(self, cells: Tally) -> Ints:
        return PAIR_BLOCKS.read("anchor", cells.keys[FAMILY])

    def blocks(self, cells: Tally, anchor: int, grouping: Grouping) -> tuple[Ints, Table, Table]:
        """The block of each row, the anchor's table and the partner's."""
        family = cells.keys[FAMILY]
        is_own = PAIR_BLOCKS.read("anchor", family) == anchor
        is_own &= PAIR_BLOCKS.read("grouping", family) == grouping
        return PAIR_BLOCKS.read("block", family[is_own]), *self._tables(cells.take(is_own))


class Periods(Compared, frozen=True):
    """Outcomes by the period of their prediction, which is the family.

    The outcome's own time would not do. A new canary has only its quick labels, while the
    baseline also gets the slow ones of earlier predictions, and those are often the misses.
    """

    period: int
    reach: int | None = None
    """The length of its own window, if it is not counted in the longest one."""
    kind: ClassVar = "periods/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        if not setup.ranking:
            return []
        wait, multiclass = setup.rules.label_wait, setup.rules.task != "binary"
        wanted: list[tuple[int, int | None]] = [(HOUR, None)]
        if length := setup.longest_window.length:
            wanted = [(max(length, wait) // _PERIODS_PER_WINDOW, None)]
        elif setup.has_events and not setup.timeless:
            # Periods that are kept for ever must be long, so a new canary needs short ones too.
            wanted.append((MINUTE, 2 * DAY + wait))
        times = _COARSER_WITH_CLASSES if multiclass else 1
        return [
            cls(setup.production, times * period, reach, multiclass=multiclass)
            for period, reach in wanted
        ]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return [_window(setup, self.reach)]

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcomes, rules = cases.outcomes, cases.rules
        made_at = outcomes["time"] if rules.dated_by_label else outcomes.time - rules.shortest_delay
        if self.multiclass:
            digits = _class_digits(actual_classes(cases).flat, outcomes["predicted"])
            slot = _packed(_CLASS_CODES, *digits)
        else:
            slot = 2 * outcomes.positive + outcomes.flagged(self.production)
        yield outcomes.entries(made_at // self.period, slot)

    def table(self, cells: Tally, periods: range | None = None) -> tuple[Ints, Table]:
        """The outcomes of some periods, and the period of each row."""
        if periods is not None:
            period = cells.keys[FAMILY]
            cells = cells.take((period >= periods.start) & (period < periods.stop))
        actual, predicted = self._classes(cells, digits=2)
        return cells.keys[FAMILY], Table(actual, predicted, cells.sums, not self.multiclass)


def _window(setup: Setup, reach: int | None) -> Window:
    longest = setup.longest_window
    if reach is None:
        return longest
    return Window(reach, usual_step(reach, setup.rules.label_wait), longest.eager, longest.origin)


def _class_digits(actual: Array, *predicted: Array) -> list[Ints]:
    """Classes with no code of their own share one, but a wrong prediction must stay wrong."""
    digits = [in_cells(codes) % _CLASS_CODES for codes in (actual, *predicted)]
    for own, codes in zip(digits[1:], predicted, strict=True):
        own[(own == digits[0]) & (codes != actual)] = NO_CODE
    return digits


def _packed(base: int, *digits: Array) -> Ints:
    whole = [digit.astype(np.int64) for digit in digits]
    return np.asarray(np.ravel_multi_index(whole, (base,) * len(digits)))
