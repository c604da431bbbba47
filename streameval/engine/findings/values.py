"""Notes that need the text of labels or ids. The counts lack it, so only commands give these."""

from collections import Counter
from collections.abc import Iterator

from streameval.config.evaluation import Evaluation
from streameval.config.labels import is_missing_word, label_text
from streameval.core.confusion import FN, FP, TN, TP
from streameval.core.rules import Task
from streameval.decoding.classes import UNLISTED_CLASS
from streameval.decoding.columns import Reason
from streameval.decoding.id_faults import lost_digits
from streameval.engine.problems.problem import ENOUGH, Finding
from streameval.engine.report import Report
from streameval.engine.view import views
from streameval.sources.files.messages import listed
from streameval.sources.literals import spelled_value

LabelSample = Counter[str]
"""How often each label came among a stream's first or newest events, accepted or not."""


def of_labels(report: Report, sample: LabelSample) -> Iterator[Finding]:
    totals = report.streams["predictions" if report.settings.labels is None else "labels"]
    if report.settings.task == "binary":
        yield from _of_two_classes(report, sample, Reason.BAD_LABEL in totals.rejected)
    elif UNLISTED_CLASS in totals.causes.get(Reason.BAD_LABEL, ""):
        yield from _unlisted_classes(report.settings, sample)


def _unlisted_classes(settings: Evaluation, sample: LabelSample) -> Iterator[Finding]:
    given = {name for text in sample for name in _classes_in(text, settings.task)}
    unknown = sorted(n for n in given if settings.class_keys.of(n) not in settings.class_names)
    if settings.classes and unknown:
        yield Finding(
            "label",
            f"the classes are {listed(settings.classes)}, and the labels include "
            f"{listed(unknown)}; name the classes with {settings.spell('classes')}, all of them "
            "and in the order of the scores",
        )


def _of_two_classes(report: Report, sample: LabelSample, is_rejecting: bool) -> Iterator[Finding]:
    settings, spell = report.settings, report.settings.spell
    labels = Counter[str]()
    for text, count in sample.items():
        labels[label_text(text)] += count * (not is_missing_word(text))
    if not (values := sorted(+labels)):
        return
    known = {*settings.positive, *(settings.negative_values or values)}
    task = f"; to evaluate every class, set {spell('task', 'multiclass')}" * (len(values) > 2)
    expects_negatives = settings.labels is not None and settings.missing_label == "ignore"
    positives = sum(labels[value] for value in settings.positive)
    if is_rejecting and not known.issuperset(values):
        cure = f"class them with {spell('positive')}, {spell('negative')}{task}"
        yield Finding("label", f"the labels include {listed(values)}; {cure}")
    elif not positives and not _has_positives(report):
        if labels.total() >= ENOUGH or settings.negative_values is None:
            message = f"no label is {listed(settings.positive)}; they include {listed(values)}"
            yield Finding("label", message)
    elif expects_negatives and positives == labels.total() >= ENOUGH and not _has_negatives(report):
        yield Finding(
            "label",
            f"all {positives:,} are positive; if negatives are never reported, set "
            "`missing_label: negative`, or no false positive will ever be counted",
        )


def _classes_in(text: str, task: Task) -> list[str]:
    """A sample has a list as its JSON."""
    value = spelled_value(text) if task == "multilabel" else text
    return [*map(str, value)] if isinstance(value, list | dict) else [text]


def lost_digits_of_ids(report: Report) -> Iterator[Finding]:
    for stream, texts in report.sampled_ids.items():
        if example := lost_digits(texts):
            yield Finding(
                "id",
                f"the {stream}' ids have lost digits, as {example} has, so different cases count "
                "as one; export them as text, not through a spreadsheet or as floats",
            )


def _has_positives(report: Report) -> bool:
    """A sample can lack what later events have."""
    return any(view.production.count(TP, FN) for view in views(report))


def _has_negatives(report: Report) -> bool:
    return any(view.production.count(FP, TN) for view in views(report))
