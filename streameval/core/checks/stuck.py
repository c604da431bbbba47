"""`scores_stuck`: one score has taken over, where scores used to vary.

The timeline sums a fixed random direction for each score. The length of their mean is about the
share of the commonest score, and is near 0 where there is none.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.check import Incident, Reason, Status, Subject
from streameval.core.checks.panel import (
    Look,
    Panel,
    Scene,
    Statuses,
    first_reason,
    latest_outcomes,
    with_forerunners,
)
from streameval.core.checks.series import LEVEL_FROM, between, divergence, running
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, Array, Floats, Ints

_VARIETY_LEFT = 0.1
"""Scores are stuck once this share of their usual variety is left, or less."""
_BAR = 20.0
"""It takes 29 equal scores where all used to differ, and more where many were alike."""
_SHORTEST = 10
"""In steps. A shorter run of one score is a retry or a bot."""
_FEWEST_IN_A_HALF = 5
_VARIED_AGAIN = 10.0
"""About twenty predictions that vary as they used to."""


class StuckPanel(Panel):
    def judge(self, look: Look) -> list[Incident]:
        scene = Scene(self, look, self.table.subjects)
        return [] if scene.is_too_early else list(_Judging(scene).incidents())

    def findings(self, look: Look) -> tuple[Statuses, None]:
        return _Judging(Scene(self, look, self.table.subjects)).statuses(), None


class _Judging:
    """One look of a `StuckPanel`."""

    def __init__(self, scene: Scene) -> None:
        self.panel, self.scene = scene.panel, scene
        self.steps = scene.panel.table.rows(Cell.SCORE_DIRECTION, scene.steps) * scene.is_sound
        self.own = running(self.steps)

    def incidents(self) -> Iterator[Incident]:
        scene = self.scene
        is_free = ~np.isnan(scene.limits["scores_stuck"]) & ~scene.is_replaced(delay=0)
        for incident in scene.open:
            is_silent = scene.is_silent(self.steps[0], delay=0, windows=2)
            if ending := scene.outside_ending(incident, scene.is_replaced(delay=0), is_silent):
                yield scene.ended(incident, ending)
            elif scene.is_accepted(incident):
                yield scene.ended(incident, "new_normal")
            else:
                yield self._carried_on(incident, scene.row_of[incident.subject])
            if incident.subject in scene.row_of:
                is_free[scene.row_of[incident.subject]] = False
        if not scene.policy.single_look:
            yield from self._new(np.flatnonzero(is_free))

    def statuses(self) -> Statuses:
        scene, found = self.scene, Statuses()
        failing = {incident.subject for incident in scene.open}
        is_stale, is_replaced = scene.is_silent(self.steps[0], 0, windows=1), scene.is_replaced(0)
        rows, start = np.arange(len(scene.subjects)), latest_outcomes(self.own[0])
        (count, share), (_, usual) = (
            _share(self.own, rows, start, scene.steps),
            self._usual(rows, start),
        )
        is_listed = ~np.isnan(scene.limits["scores_stuck"]) & ~is_replaced & (count > 0)
        for row in np.flatnonzero(is_listed).tolist():
            subject = scene.subjects[row]
            reasons: Mapping[Reason, object] = {
                "incident": subject in failing,
                "too_few": self.own[0, row, -1] < scene.policy.min_outcomes,
                "stale": is_stale[row],
            }
            figures = float(share[row]), float(usual[row]), float(count[row])
            found[subject, "scores_stuck"] = Status(
                first_reason(reasons), *figures, scene.time_of(start[row])
            )
        return found

    def _new(self, rows: Ints) -> Iterator[Incident]:
        scene, (start, end) = self.scene, self.scene.periods
        wanted = (scene.edges[end] - scene.edges[start] >= _SHORTEST * scene.policy.step) & (
            end - start > 1
        )
        wanted &= scene.edges[end] - scene.edges[start] <= 7 * DAY
        start, end = start[wanted], end[wanted]
        for row in rows[self.own[0, rows, -1] >= _BAR].tolist():
            own = np.flatnonzero(self.own[0, row, end] - self.own[0, row, start] >= _BAR)
            own = own[start[own] >= scene.earliest[row]]
            own = own[_share(self.own, row, start[own], end[own])[1] >= 1 - _VARIETY_LEFT]
            if len(own) and len(own := own[self._is_proven(row, start[own], end[own])]):
                best = own[end[own].argmin()]
                yield self._open(row, int(start[best]), int(end[best]))

    def _is_proven(self, row: int, start: Ints, end: Ints) -> Array:
        scene, (known, usual) = self.scene, self._usual(row, start)
        target = 1 - _VARIETY_LEFT * (1 - usual)

        def is_stuck(row: int, start: Ints, end: Ints) -> Array:
            count, share = _share(self.own, row, start, end)
            return (count >= _FEWEST_IN_A_HALF) & (share >= target)

        def was_stuck(days: int) -> Array:
            """Earlier days are held in hours: those inside the period, or one beside its ends."""
            first = scene.edges.searchsorted(scene.edges[start] - days * DAY)
            last = scene.edges.searchsorted(scene.edges[end] - days * DAY, side="right") - 1
            beside = np.array([first - 1, first, last - 1, last]).clip(0, scene.steps - 1)
            is_inside = is_stuck(row, first, np.maximum(last, first))
            return np.asarray((is_inside | is_stuck(row, beside, beside + 1).any(0)) & (last > 0))

        count, share = _share(self.own, row, start, end)
        # A mean of length m leaves the commonest score a share of at most (1 + m) / 2.
        is_proven = count * divergence((1 + share) / 2, (1 + usual) / 2) >= _BAR
        is_proven &= (share >= target) & (known >= max(scene.policy.min_outcomes, 1))
        middle = (start + end) // 2
        is_proven &= is_stuck(row, start, middle) & is_stuck(row, middle, end)
        # A health check can be all of every night's traffic.
        is_proven &= ~(was_stuck(1) & was_stuck(2))
        if not (subject := scene.subjects[row]).is_whole:
            whole = scene.row_of[Subject(subject.model, subject.version)]
            rest = between(self.own, whole, start, end) - between(self.own, row, start, end)
            is_proven &= _length(rest) < 1 - _VARIETY_LEFT
            is_proven &= rest[0] >= _FEWEST_IN_A_HALF
            # The rest may have varied only at the period's ends, where this part had no traffic.
            for other in (each for each in scene.related if each.subject == scene.subjects[whole]):
                is_proven &= (scene.edges[end] <= other.since) | (scene.edges[start] >= other.end)
        return np.asarray(is_proven)

    def _open(self, row: int, start: int, end: int) -> Incident:
        usual, earliest = float(self._usual(row, start)[1]), int(self.scene.earliest[row])
        support = self._support(row, start, end, usual)[earliest:end]
        start = end - 1 - int(support[::-1].cumsum().argmax())
        target = 1 - _VARIETY_LEFT * (1 - usual)
        count, share = map(float, _share(self.own, row, start, end))
        figures = {"observed": share, "usual": usual, "target": target, "sample_size": count}
        incident = self.scene.opened(
            row, "scores_stuck", start, end, target_level=target, **figures
        )
        return self._carried_on(incident, row)

    def _carried_on(self, incident: Incident, row: int) -> Incident:
        scene, usual = self.scene, incident.usual or 0
        start = min(scene.nearest_edge(incident.since), scene.steps - 1)
        proven = max(scene.nearest_edge(incident.proven_until), start + 1)
        # Steps that have merged since may have blurred the proof, so the stuck score is also
        # looked for in the few steps after it.
        support = self._support(row, start, min(proven + 2, scene.steps), usual)[start:].cumsum()
        has_varied = np.maximum.accumulate(support) - support >= _VARIED_AGAIN * (1 - usual)
        last = int(has_varied.argmax()) if has_varied.any() else len(support) - 1
        end = start + 1 + int(support[: last + 1].argmax())
        count, share = map(float, _share(self.own, row, start, end))
        if share >= incident.target:
            incident = replace(incident, observed=share, sample_size=count)
        return (
            scene.ended(incident, "recovered", scene.time_of(end)) if has_varied.any() else incident
        )

    def _support(self, row: int, start: int, end: int, usual: float) -> Floats:
        """For each step, how much nearer it is to one period's score than to the usual variety."""
        direction = self.own[1:, row, end] - self.own[1:, row, start]
        direction /= max(float(np.linalg.norm(direction)), 1e-9)
        return np.asarray(direction @ self.steps[1:, row] - self.steps[0, row] * (1 + usual) / 2)

    def _usual(self, row: Ints | int, start: Ints | int) -> tuple[Floats, Floats]:
        since = self.scene.edges.searchsorted(self.scene.edges[start] - LEVEL_FROM)
        if (level_since := self.scene.level_since) is not None:
            since = np.maximum(since, level_since[row, start])
        return _share(self._past, row, since, start)

    @cached_property
    def _past(self) -> Floats:
        return running(with_forerunners(self.panel, self.steps) * self.scene.is_usual)


def _share(
    total: Floats, row: Ints | int, start: Ints | int, end: Ints | int
) -> tuple[Floats, Floats]:
    """The predictions of some periods, and about the share of the commonest score among them."""
    sums = between(total, row, start, end)
    return sums[0], _length(sums)


def _length(sums: Floats) -> Floats:
    """That of the mean direction, less what so few random ones would have by chance."""
    count, squared = sums[0], (sums[1:] ** 2).sum(axis=0)
    return np.asarray(np.sqrt(ratio(squared - count, count * (count - 1)).clip(0, 1)))
