"""Looking up the history of a batch's ids in the event index."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from streameval.core.events import Events, starts_of_runs
from streameval.core.matching import timeline_order
from streameval.core.repeats import without_effect
from streameval.core.rules import Rules
from streameval.core.types import Mask
from streameval.state.index import EventIndex

_MOST_ROWS = 500_000
_LONG_HISTORY = 2
"""Remembered events for each new one, past which it pays to leave out those without effect."""


@dataclass(frozen=True)
class IdHistories:
    """The events that matter of some ids, without and with a batch's new ones."""

    accepted: Events
    refused: Events
    """The new events that their id had no room for."""
    before: Events
    """In `timeline_order`, as is `after`."""
    after: Events


def look_up(
    index: EventIndex, new: Events, final_before: Mapping[Rules, int], limit: int
) -> Iterator[IdHistories]:
    """The histories of the ids of events sorted by id, in several parts if they are long.

    `final_before` has each set of rules that they will be matched under, with its horizon.
    """
    needed_from = min(time - rules.label_wait for rules, time in final_before.items())
    ids = new["id_high"]
    distinct = ids[starts_of_runs(ids)]
    found = index.find(distinct)
    if sum(place.size for place in found) > _MOST_ROWS and len(distinct) > 1:
        middle = np.searchsorted(ids, distinct[len(distinct) // 2])
        for half in (slice(middle), slice(middle, None)):
            yield from look_up(index, new.take(half), final_before, limit)
        return

    old = Events.concatenate([place.read() for place in found] or [new.take(slice(0))])
    if len(old) and old["time"].min() < needed_from:
        old = old.take(old["time"] >= needed_from)
    refused = new.take(slice(0))
    if (over := _over_limit(old, new, limit)).any():
        new, refused = new.take(~over), new.take(over)

    if len(final_before) == 1 and len(old) > _LONG_HISTORY * len(new):
        ((rules, horizon),) = final_before.items()
        old = old.take(~without_effect(old, new, rules, horizon))

    both = Events.concatenate([old, new])
    order = timeline_order(both)
    yield IdHistories(new, refused, old.take(order[order < len(old)]), both.take(order))


def _over_limit(old: Events, new: Events, limit: int) -> Mask:
    ids, remembered = new["id_high"], np.sort(old["id_high"], kind="stable")
    # A cheap test first: an id over the limit has over half of it among the new or the old, and
    # in sorted ids one that occurs over n times equals the one n places on.
    crowded = [(s[limit // 2 :] == s[: -(limit // 2) or None]).any() for s in (ids, remembered)]
    if not any(crowded):
        return np.zeros(len(ids), np.bool_)
    earlier = np.searchsorted(remembered, ids, side="right") - np.searchsorted(remembered, ids)
    return earlier + np.arange(len(ids)) - np.searchsorted(ids, ids) >= limit
