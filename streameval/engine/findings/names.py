"""Notes on the names of models and of segment values."""

from collections import defaultdict
from collections.abc import Iterator

from streameval.core.comparison.pairing import is_among, label_of
from streameval.engine.problems.problem import Finding
from streameval.engine.report import Report
from streameval.sources.files.columns import plain_name
from streameval.sources.files.messages import listed


def absent_models(report: Report) -> Iterator[Finding]:
    """A misspelt name would leave its model acting, or at the default threshold."""
    settings, names = report.settings, [model.name for model in report.models]
    roles = {"is a shadow": [*settings.shadow], "has its own threshold": [*settings.threshold]}
    for role, spellings in roles.items():
        for spelling in spellings:
            if names and spelling != "default" and not any(is_among(n, [spelling]) for n in names):
                known = listed([*map(label_of, names)])
                message = f"{spelling!r} {role}, but has no predictions; the models are {known}"
                yield Finding("model", message)


def fields_left_out(report: Report) -> Iterator[Finding]:
    by_reason = defaultdict[str, list[str]](list)
    for name, reason in report.material.left_out:
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield Finding("fields", f"these are not searched, as each {reason}: {listed(names)}")


def lookalikes(report: Report) -> Iterator[Finding]:
    groups = [("model", "models", [model.name[0] for model in report.models])]
    groups += [
        ("segments", f"values of {name!r}", [*s.values]) for name, s in report.segments.items()
    ]
    for subject, what, shown in groups:
        spellings = defaultdict[str, set[str]](set)
        for name in shown:
            spellings[plain_name(name).rstrip(".")].add(name)
        alike = [name for names in spellings.values() if len(names) > 1 for name in sorted(names)]
        if alike:
            message = f"these {what} look alike, but are counted apart: {listed(alike)}"
            yield Finding(subject, message)
