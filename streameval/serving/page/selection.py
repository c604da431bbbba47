"""Which model, version and window a request means."""

from collections.abc import Mapping, Sequence

from streameval.engine.incumbency import incumbents_first
from streameval.engine.quality import Quality
from streameval.engine.report import Report
from streameval.engine.view import View


class NoSuchViewError(LookupError):
    """A query names something that does not exist. The message is for the API's caller."""


def select_report(reports: Sequence[Report], wanted: Mapping[str, str]) -> Report:
    by_name = {report.name: report for report in reports}
    return by_name[choose(wanted, "evaluation", list(by_name))]


def select_view(reports: Sequence[Report], wanted: Mapping[str, str]) -> View:
    """The view that a query names. Whatever it leaves out is the first that fits."""
    report = select_report(reports, wanted)
    models = {model.name: model for model in incumbents_first(report)}
    model = choose(wanted, "model", [model for model, _ in models])
    version = choose(wanted, "version", [version for name, version in models if name == model])
    return View(report, models[model, version], choose(wanted, "window", report.settings.windows))


def select_class(quality: Quality, wanted: Mapping[str, str]) -> int | None:
    """The place of the class that a query names, or of a binary model's only one. None is all."""
    if quality.is_binary:
        return 0
    if "class" not in wanted:
        return None
    if (place := quality.place_of(wanted["class"])) is None:
        raise NoSuchViewError(f"no class {wanted['class']!r}; the view without `class` lists them")
    return place


def select_segment(report: Report, wanted: Mapping[str, str]) -> tuple[str, str] | None:
    """The segment and the value that a query narrows its view to, if it does."""
    if ("segment" in wanted) != ("segment_value" in wanted):
        raise NoSuchViewError("give both `segment` and `segment_value`, or neither")
    if "segment" not in wanted:
        return None
    if not report.segments:
        raise NoSuchViewError(f"no segment {wanted['segment']!r}; `predictions.segments` has none")
    name = choose(wanted, "segment", [*report.segments])
    return name, choose(wanted, "segment_value", [*report.segments[name].values])


def choose(wanted: Mapping[str, str], key: str, offered: Sequence[str]) -> str:
    if not offered:
        raise NoSuchViewError("no model has predictions or outcomes in any window")
    if (choice := wanted.get(key, offered[0])) not in offered:
        names = ", ".join(map(repr, dict.fromkeys(offered)))
        raise NoSuchViewError(f"no {key} {choice!r}; choose from {names}")
    return choice
