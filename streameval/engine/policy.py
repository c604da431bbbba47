"""From an evaluation's settings to what its judge is told, and how severe each check is."""

from functools import cache, partial
from typing import Literal

from streameval.config.alerts import Objectives, PartObjectives, limits
from streameval.config.evaluation import Evaluation
from streameval.config.labels import label_text
from streameval.config.root import Config
from streameval.core.aggregates.base import Setup
from streameval.core.checks.check import Blackout, Objective, Policy, Subject
from streameval.core.comparison.pairing import is_among
from streameval.core.dictionary import OTHER
from streameval.core.timeline.tiers import finest_step
from streameval.core.types import DAY, LONG_AGO

Severity = Literal["critical", "warning"]

_WARNINGS_UNLESS_SET: tuple[Objective, ...] = ("max_recall_decay", "max_flag_rate_change")
"""Real streams do both now and then with nothing broken, so they wake nobody who did not ask."""
_WINDOW_OF_ALL = 7 * DAY
"""Stands for `all` where a window says how recent an outcome must be."""


def policy_of(config: Config, name: str, setup: Setup) -> Policy:
    settings, alerts = config.evaluations[name], config.evaluations[name].alerts
    parts = [Subject("", "", "any", "any")] if settings.predictions.segments else []
    if settings.task != "binary":
        parts += [Subject("", "", class_name=each) for each in ("", *(alerts.classes or ()))]
    return Policy(
        evaluation=name,
        limits=cache(partial(limits_of, settings)),
        objectives=frozenset(limits_of(settings, Subject("", ""))),
        part_objectives=frozenset(o for part in parts for o in limits_of(settings, part)),
        rules=setup.rules,
        max_lateness=settings.max_lateness,
        step=finest_step(setup.steps),
        shortest_window=min(filter(None, setup.steps), default=0),
        longest_window=max((length or _WINDOW_OF_ALL for length in setup.steps), default=DAY),
        min_outcomes=alerts.min_positives,
        max_models=config.limits.max_models,
        class_names=settings.class_names,
        is_weighted=settings.weighted,
        already_joined=setup.already_joined,
        usual_since=LONG_AGO if alerts.usual_since is None else alerts.usual_since,
        excluded=[Blackout(period.start, period.end) for period in settings.exclude],
        single_look=setup.timeless,
    )


def limits_of(settings: Evaluation, subject: Subject) -> dict[Objective, float]:
    """A subject's objectives, less the default ones that have no meaning for it."""
    found = limits(_objectives(settings, subject))
    has_scores = settings.has_score or settings.predictions.scores is not None
    if not has_scores or subject.class_name is not None:
        found.pop("scores_stuck", None)
    if settings.task != "binary":
        found.pop("max_flag_rate_change", None)
    return found


def objectives_of(settings: Evaluation, name: str) -> PartObjectives | None:
    """A class's own, or else the defaults. None if classes are not checked."""
    by_class = settings.alerts.classes
    if by_class is False or name == OTHER:
        return None
    return by_class.get(label_text(name), PartObjectives())


def severity(settings: Evaluation, subject: Subject, objective: Objective) -> Severity:
    """A shadow model never pages, and nor does a check on a part that nobody asked for."""
    if is_among((subject.model, subject.version), settings.shadow):
        return "warning"
    if subject.segment not in (None, *settings.predictions.segments):
        return "warning"  # A slice that was found unasked.
    objectives = _objectives(settings, subject)
    is_asked_for = objectives is not None and objective in objectives.model_fields_set
    pages = is_asked_for or (subject.is_whole and objective not in _WARNINGS_UNLESS_SET)
    return "critical" if pages else "warning"


def _objectives(settings: Evaluation, subject: Subject) -> Objectives | None:
    if subject.class_name is not None:
        return objectives_of(settings, subject.class_name)
    return settings.alerts if subject.is_whole else settings.alerts.segments or None
