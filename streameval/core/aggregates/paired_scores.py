"""Two versions' scores on the ids that both scored, to compare them at an equal volume."""

from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.axes import Axes
from streameval.core.bins import Grid
from streameval.core.bounds import ratio
from streameval.core.cases import Cases
from streameval.core.comparison.pairing import Ranking
from streameval.core.comparison.volume import SameVolume, Sweep, same_volume, share_above
from streameval.core.tally import FAMILY, WEIGHT, Entries, Tally
from streameval.core.types import Ints
from streameval.core.windows import Window

_SLOTS = Axes(score_bin=None, rival_flagged=2, is_positive_outcome=2)


class PairedScores(InProduction, frozen=True):
    """Each version's scores, by what a rival decided for the same id. The family is its code.

    Every pair counts as a prediction, labelled or not, since each is as much work for whoever
    reviews them. A positive one counts again as an outcome, with the label, time and weight that
    it has in `Pairs`.
    """

    kind: ClassVar = "paired scores/1"
    ranking: Ranking
    grid: Grid

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        if not (setup.ranking and setup.has_events and setup.has_scores):
            return []
        return [cls(setup.production, setup.ranking, setup.grid)]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return [setup.longest_window]

    def entries(self, cases: Cases) -> Iterable[Entries]:
        anchor, partner = cases.pairs(self.ranking)
        if not len(anchor):
            return
        matches, events, rules = cases.matches, cases.matches.predictions, cases.rules
        earlier = np.minimum(anchor, partner)
        made_at = events["time"][earlier]
        known_at = rules.outcome_time(made_at, matches.first_label_time[earlier])
        made_weight = events["weight"][anchor] if "weight" in events else None
        score_bins = cases.predictions.score_bins(self.grid)
        flagged, model = cases.predictions.flagged(self.production), events["model"]
        for is_outcome, counted, time, weight in (
            (False, np.True_, made_at + rules.shortest_delay, made_weight),
            (True, matches.positive[earlier], known_at, matches.weight_of(anchor, earlier)),
        ):
            weighs = counted if weight is None else counted & (weight > 0)
            for own, rival in (anchor, partner), (partner, anchor):
                rows = np.flatnonzero(weighs & (events["unscored"][own] == 0))
                slot = _SLOTS.pack(
                    score_bin=score_bins[own[rows]],
                    rival_flagged=flagged[rival[rows]],
                    is_positive_outcome=is_outcome,
                )
                yield Entries(
                    family=model[rival[rows]].astype(np.int64),
                    time=time[rows],
                    model=model[own[rows]],
                    slot=slot,
                    weight=None if weight is None else weight[rows],
                )

    def rivals(self, cells: Tally) -> Ints:
        codes: Ints = cells.keys[FAMILY]
        return codes

    def at_volume_of(self, cells: Tally, rival: int) -> SameVolume | None:
        """Takes one version's cells, and the code of the rival whose volume it is to match."""
        cells, bins = cells.family(rival), self.grid.bins
        axes = _SLOTS.sized(score_bin=len(bins))
        table = axes.table(cells, "is_positive_outcome", "rival_flagged", "score_bin")
        made, positives = table[WEIGHT].clip(min=0)
        return same_volume(
            Sweep(bins.edges, share_above(made.sum(axis=0)), share_above(positives.sum(axis=0))),
            flagged_ratio=float(ratio(made[1].sum(), made.sum())),
            recall=float(ratio(positives[1].sum(), positives.sum())),
        )
