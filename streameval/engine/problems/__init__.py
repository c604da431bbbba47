"""Problems: the one judgement of an evaluation's data, from its report alone."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from streameval.core.checks.check import Rate
from streameval.engine.problems import classes, labels, resolution, streams
from streameval.engine.problems.problem import PROBLEM_NAMES, Problem
from streameval.engine.report import Report

__all__ = ["PROBLEM_NAMES", "Problem", "problems_of", "withheld"]

_JUDGED = WeakKeyDictionary[Report, tuple[Problem, ...]]()


def problems_of(report: Report) -> tuple[Problem, ...]:
    """Those that it has now, causes before their effects. No name occurs twice."""
    if report not in _JUDGED:
        _JUDGED[report] = _judged(report)
    return _JUDGED[report]


def withheld(report: Report) -> Mapping[Rate, int]:
    """The rates that a problem makes unsafe, each with the time until which it does.

    Until then a rate's incidents end and none opens, and no outcome up to then ever proves a fall.
    Under `missing_label: negative`, a label that is lost now is a false positive one wait later.
    """
    until = (report.watermark or 0) + report.settings.rules.shortest_delay
    return {rate: until for problem in problems_of(report) for rate in problem.unsafe}


def _judged(report: Report) -> tuple[Problem, ...]:
    no_predictions = streams.predictions_stopped(report)
    found = [
        streams.records_lost(report),
        streams.many_rejections(report),
        no_predictions,
        streams.labels_stopped(report),
        labels.labels_too_late(report),
        labels.labels_not_matching(report, predictions_go_on=no_predictions is None),
        classes.classes_not_matching(report),
    ]
    # Labels that are lost on the way leave any coverage behind.
    if not any(problem and problem.unsafe for problem in found):
        found.append(labels.label_coverage_biased(report))
    found += [resolution.scores_crowded(report), resolution.names_overflowing(report)]
    return tuple(filter(None, found))
