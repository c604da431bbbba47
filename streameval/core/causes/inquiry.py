"""From a question about a rate to the cases that are searched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.causes.sample import Sample, SampleReader, known_at, made_at, weights
from streameval.core.causes.search import FEWEST_CASES, explain
from streameval.core.causes.slices import VERSION, Column, Condition, Explanation, Slice, Trials
from streameval.core.causes.vocabulary import NULL
from streameval.core.checks.check import WATCHES, Blackout, Incident, Rate, Subject, Watch
from streameval.core.events import Events, segment_column
from streameval.core.timeline.cells import BY_CLASS, Cell, Legend, segment_number
from streameval.core.timeline.counting import Era, pairwise_eras
from streameval.core.types import DAY, LONG_AGO, SECOND, Mask

EARLIER = 14 * DAY
"""A period is compared with at least this much time before it: each weekday twice."""
EVERY_VERSION = "*"
MOST_CASES = 15_000
"""Of each cell, in a period that is searched. It bounds the time that a search takes."""
_FIELD_COMPARED_FROM = 200
"""The earlier cases that a newly logged field needs, before it is searched."""
_NO_FALLS = ("removed", "withheld", "disproved", "new_normal")


class Fall(NamedTuple):
    """Predictions that an incident is about, which are not usual. No condition means all."""

    where: Slice
    start: int
    end: int


def watch_of(rate: Rate, *, is_rise: bool = False) -> Watch:
    return next(watch for watch in WATCHES if (watch.rate, watch.is_ceiling) == (rate, is_rise))


def falls_of(incidents: Iterable[Incident], watch: Watch, subject: Subject) -> list[Fall]:
    """Those of a rate of a subject's model. Decay lasts too long to be left out."""
    return [
        Fall(part_of(each.subject), each.since, each.end)
        for each in incidents
        if each.rate == watch.rate and each.subject.model == subject.model
        if each.subject.class_name in (None, subject.class_name)
        if each.objective != "max_recall_decay" and each.ending not in _NO_FALLS
    ]


def outside(trials: Trials, falls: Iterable[Fall]) -> Trials:
    fell = np.zeros(len(trials), np.bool_)
    for where, start, end in falls:
        if (during := (trials.made_at >= start) & (trials.made_at < end)).any():
            fell |= during & trials.within(where)
    return trials.take(~fell) if fell.any() else trials


@dataclass(frozen=True, eq=False)
class Material:
    """All that a search reads. It never changes, so any thread can."""

    sample: Sample = field(default_factory=Sample)
    fields: Sequence[Column] = ()
    left_out: Sequence[tuple[str, str]] = ()
    """The names of the fields that are not searched, each with the reason."""
    legend: Legend = field(default_factory=Legend)
    eras: Sequence[Era] = ()
    blackouts: Sequence[Blackout] = ()
    """With the periods that are excluded."""
    usual_since: int = LONG_AGO

    @cached_property
    def columns(self) -> list[Column]:
        """The segments, then the fields."""
        segments = []
        for name, group in self.legend.segments.items():
            terms = self.legend.values[group]
            texts = {code: term.name[0] for code, term in terms.items()}
            first_seen = min((term.first_seen for term in terms.values()), default=LONG_AGO)
            key = segment_column(segment_number(group))
            segments.append(Column.of_names(name, key, texts, first_seen))
        return [*segments, *self.fields]


class Inquiry:
    """Answers questions from one `Material`, for one thread."""

    def __init__(self, material: Material) -> None:
        self.material, self.reader = material, SampleReader(material.sample)

    def explain(
        self,
        watch: Watch,
        subject: Subject,
        period: tuple[int, int],
        now: int,
        falls: Sequence[Fall] = (),
        *,
        without_falls: bool = False,
    ) -> Explanation:
        """Why a subject's rate fell in a period of predictions, by what was known before `now`.

        `falls` are left out of the earlier period, and on request of this one too.
        """
        start, end = period
        earlier = max(start - max(EARLIER, min(end, now) - start), LONG_AGO), start
        model = subject._replace(version=EVERY_VERSION)
        before = outside(self.usual(watch, model, earlier, now, as_of=start), falls)
        # Catches are often reported sooner than misses, so labels of like age are compared.
        before = before.take(before.known_at - before.made_at <= now - start)

        def search(of: Subject) -> Explanation:
            present = self.trials(watch, of, period, (start, now))
            present = outside(present, falls) if without_falls else present
            fixed = [condition.field for condition in part_of(subject)]
            fixed += [] if of.version == EVERY_VERSION else [self._versions.name]
            return explain(*_comparable(present.without_columns(fixed), before))

        found = search(subject)
        if found.finding == "everywhere" and subject != model:
            # Beside a version that is well, the one that is not is itself the cause.
            wider, own = search(model), Condition(self._versions.name, subject.version)
            found = wider if wider.causes and wider.causes[0].where == (own,) else found
            found = replace(found, causes=found.causes[:1])
        causes = (replace(c, where=(*part_of(subject), *c.where)) for c in found.causes)
        return replace(found, causes=tuple(causes))

    def usual(
        self, watch: Watch, subject: Subject, made: tuple[int, int], now: int, *, as_of: int
    ) -> Trials:
        """The cases of an earlier period that can be compared with those of a time."""
        since, eras = self.material.usual_since, pairwise_eras(self.material.eras)
        start = max(made[0], since) if since <= as_of else made[0]
        names = [term.name for term in self.material.legend.models.values()]
        names = [name for name in names if name[0] == subject.model]
        for present in [era for era, end in eras if era.since <= as_of < end]:
            unlike = (
                end
                for era, end in eras
                if end <= as_of and not all(era.is_like(present, name) for name in names)
            )
            start = max([start, *unlike])
        return self.trials(watch, subject, (start, made[1]), (start, now))

    def trials(
        self,
        watch: Watch,
        subject: Subject,
        made: tuple[int, int],
        known: tuple[int, int],
        most: int = MOST_CASES,
    ) -> Trials:
        """A subject's cases that were predicted in one period and became known in another."""
        rules, legend = self.material.eras[-1].rules, self.material.legend
        models = [
            code
            for code, term in legend.models.items()
            if term.name[0] == subject.model and subject.version in (EVERY_VERSION, term.name[1])
        ]
        classes = legend.values.get(BY_CLASS, {})
        own_class = [code + 1 for code, t in classes.items() if t.name[0] == subject.class_name]
        is_of_given_class = watch.rate == "flag_rate" and rules.task != "binary"
        # Where no label means negative, a prediction's false alarm shows only after the wait.
        wait = rules.label_wait if rules.missing_is_negative and watch.needs_negatives else 0
        spoiled = [
            (each.start, each.end)
            for each in self.material.blackouts
            if each.rates is None or {*each.rates} & {*watch.depends_on}
        ]

        def wanted(rows: Events) -> Mask:
            time = made_at(rows)
            keep = np.isin(rows["model"], models) & (time > made[0] - SECOND)
            keep &= (time < min(made[1], known[1] - wait)) & (time >= known[0] - rules.label_wait)
            for start, end in spoiled:
                keep &= (time < start) | (time >= end)
            if subject.class_name is not None and not is_of_given_class:
                keep &= np.isin(rows["class"], own_class)
            for condition in part_of(subject):
                meets = [
                    c.meets(rows[c.key], condition) for c in self.columns if c.is_of(condition)
                ]
                keep &= meets[0] if meets else False
            return np.asarray(keep)

        by_amount = watch.rate == "amount_recall"
        worth = np.zeros(len(Cell))
        for each, count in (*watch.hits.items(), *watch.misses.items()):
            worth[each - Cell.TN_AMOUNT * by_amount] = count
        cells = np.flatnonzero(worth).tolist()
        rows = self.reader.read(cells, known[0] - wait - SECOND, known[1], wanted, most)
        cell = rows["cell"]
        if is_of_given_class:
            cell = Cell.PASSED + np.isin(rows["class"], own_class)
        weight = weights(rows) * worth[cell] * (rows["amount"] if by_amount else 1)
        trials = Trials(
            columns=self.columns,
            levels=np.stack([c.levels(rows[c.key]) for c in self.columns], axis=1),
            is_miss=np.isin(cell, [each - Cell.TN_AMOUNT * by_amount for each in watch.misses]),
            weight=weight,
            made_at=made_at(rows),
            known_at=np.maximum(known_at(rows), made_at(rows) + wait),
        )
        return trials if weight.all() else trials.take(weight > 0)

    @cached_property
    def columns(self) -> list[Column]:
        return [*self.material.columns, self._versions]

    @cached_property
    def _versions(self) -> Column:
        is_taken = any(column.name == VERSION for column in self.material.columns)
        texts = {code: term.name[1] or NULL for code, term in self.material.legend.models.items()}
        return Column.of_names(f"__{VERSION}__" if is_taken else VERSION, "model", texts)


def part_of(subject: Subject) -> Slice:
    """A subject's segment value as a slice, which has no condition if it has none."""
    return () if subject.segment is None else (Condition(subject.segment, subject.segment_value),)


def _comparable(now: Trials, before: Trials) -> tuple[Trials, Trials]:
    """With the same columns. Before a field was logged, its nulls say nothing of the cases."""
    since, unknown = LONG_AGO, []
    for place, column in enumerate(now.columns if len(before) >= FEWEST_CASES else ()):
        is_since = before.made_at > column.first_seen - SECOND
        if is_since.mean() < 0.99 and np.mean(now.levels[:, place] == column.absent) < 0.5:
            if is_since.sum() >= _FIELD_COMPARED_FROM:
                since = max(since, column.first_seen)
            else:
                unknown.append(column.name)
    now = now.without_columns(unknown)
    absent = {column.name for column in before.columns} - {column.name for column in now.columns}
    return now, before.take(before.made_at >= since).without_columns(absent)
