"""Problems: the one judgement of an evaluation's data, from its report alone."""

from weakref import WeakKeyDictionary

from streameval.core.timeline.meetings import Labelling
from streameval.engine.problems import classes, labels, resolution, streams
from streameval.engine.problems.problem import PROBLEM_NAMES, Problem
from streameval.engine.report import Report

__all__ = ["PROBLEM_NAMES", "Problem", "problems_as_of", "problems_of"]

_JUDGED = WeakKeyDictionary[Report, tuple[Problem, ...]]()


def problems_of(report: Report) -> tuple[Problem, ...]:
    """Those that it has now, causes before their effects. No name occurs twice."""
    if report not in _JUDGED:
        _JUDGED[report] = _judged(report)
    return _JUDGED[report]


def problems_as_of(then: Report, labelling: Labelling, *, with_coverage: bool) -> list[Problem]:
    """The problems of the labels at an earlier watermark, which a backlog has passed since.

    The coverage is that of the end of `labelling`.
    """
    assert then.watermark is not None
    meetings, predictions_go_on = (
        labelling.as_of(then.watermark),
        not streams.predictions_stopped(then),
    )
    found = [
        streams.labels_stopped(then),
        labels.labels_too_late(then, meetings),
        labels.labels_not_matching(then, meetings, labelling, predictions_go_on=predictions_go_on),
    ]
    if with_coverage and not any(problem and problem.unsafe for problem in found):
        found.append(labels.label_coverage_biased(then, labelling))
    return [problem for problem in found if problem]


def _judged(report: Report) -> tuple[Problem, ...]:
    no_predictions = streams.predictions_stopped(report)
    found = [
        streams.records_lost(report),
        streams.many_rejections(report),
        no_predictions,
        streams.labels_stopped(report),
        classes.classes_not_matching(report),
    ]
    if (labelling := report.labelling) is not None:
        meetings, go_on = labelling.meetings, no_predictions is None
        found[-1:-1] = [
            labels.labels_too_late(report, meetings),
            labels.labels_not_matching(report, meetings, labelling, predictions_go_on=go_on),
        ]
        # Labels that are lost on the way leave any coverage behind.
        if not any(problem and problem.unsafe for problem in found):
            found.append(labels.label_coverage_biased(report, labelling))
    found += [resolution.scores_crowded(report), resolution.names_overflowing(report)]
    return tuple(filter(None, found))
