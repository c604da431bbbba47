"""Every aggregate in each of its windows: where a join's changes go, and a report's counts are."""

import math
from collections.abc import Collection, Iterable
from typing import Any

from streameval.core.aggregates.base import Aggregate
from streameval.core.cases import Cases
from streameval.core.dictionary import Name
from streameval.core.rules import Rules
from streameval.core.tally import STEP, Tally
from streameval.core.windows import Window
from streameval.engine.history import History, Series
from streameval.engine.report import Counts
from streameval.state.store import Store
from streameval.state.window_store import WindowStore


class Windows:
    """The cells of all the series in a `History`, whether they serve or are only kept up."""

    def __init__(self, store: Store, history: History) -> None:
        self._history = history
        for series in history.discarded:
            WindowStore(store.db, series.number, series.window).drop()
        self._stores = {s: WindowStore(store.db, s.number, s.window) for s in history.saved.series}

    @property
    def rules(self) -> set[Rules]:
        """Those that some series is counted under. After an edit there are several."""
        return {series.rules for series in self._stores}

    def count(self, added: Cases, retracted: Cases | None = None) -> None:
        """Changes every series that has the cases' rules."""
        self._change([s for s in self._stores if s.rules == added.rules], added, retracted)

    @property
    def has_new(self) -> bool:
        """Whether some series have yet to be filled from what the join remembers."""
        return bool(self._history.new)

    def fill_new(self, remembered: Cases) -> None:
        self._change(self._history.new, remembered, None)

    def advance(self, watermark: int) -> None:
        for store in self._stores.values():
            store.advance(watermark)

    def retire(self, models: Collection[Name]) -> None:
        for series in self._history.retire(models):
            self._stores.pop(series).drop()

    def merge_models(self, codes: Collection[int], into: int) -> None:
        """Sums the cells of some versions, which only the windows with no end may still have."""
        for series, store in self._stores.items():
            if series.window.length is None:
                store.replace_total(series.aggregate.merged(store.total(), codes, into))

    def serving(self, models: Collection[Name]) -> tuple[Counts[Any], ...]:
        """The counts that answer the configuration, those with the longest history first."""
        return tuple(map(self._counts, self._history.serving(models)))

    def reportable(self) -> tuple[Counts[Any], ...]:
        """All that a report holds, or would hold if an edit were undone."""
        return tuple(map(self._counts, self._stores))

    def _counts(self, series: Series) -> Counts[Any]:
        cells, fill = self._stores[series].total(), self._history.fill_ratio(series)
        return Counts(series.aggregate, series.window, cells, fill)

    def _change(self, series: Iterable[Series], added: Cases, retracted: Cases | None) -> None:
        stores: dict[Aggregate, list[WindowStore]] = {}
        for one in series:
            stores.setdefault(one.aggregate, []).append(self._stores[one])
        for aggregate, own in stores.items():
            # Events are summed once, at steps that nest in those of all the aggregate's windows.
            step = math.gcd(*(store.window.step for store in own))
            finest = Window(None, step, eager=True, origin=own[0].window.origin)
            changes = [entries.tally(finest) for entries in aggregate.entries(added)]
            if retracted is not None:
                changes += [-entries.tally(finest) for entries in aggregate.entries(retracted)]
            if cells := Tally.sum(changes):
                ends = finest.end_of(cells.keys[STEP])
                for store in own:
                    if store.window.step == step and store.window.origin == finest.origin:
                        store.add(cells)
                    else:
                        store.add(Tally.sum([cells.at_steps(store.window.step_of(ends))]))
