"""Which model, version and window or period a request means."""

from collections.abc import Mapping, Sequence

from streameval.core.dictionary import OTHER
from streameval.engine.incumbency import incumbents_first
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Past, Span
from streameval.engine.past.subjects import (
    EVERY_VERSION,
    every_version,
    model_versions,
    part_named,
)
from streameval.engine.quality import Quality
from streameval.engine.report import ModelVersion, Report
from streameval.engine.view import View

_MOST_NAMES_LISTED = 100


class NoSuchViewError(LookupError):
    """A query names something that does not exist. The message is for the API's caller."""


def select_report(reports: Sequence[Report], wanted: Mapping[str, str]) -> Report:
    by_name = {report.name: report for report in reports}
    return by_name[choose(wanted, "evaluation", list(by_name))]


def select_view(reports: Sequence[Report], wanted: Mapping[str, str]) -> View:
    """The window's view that a query names. Whatever it leaves out is the first that fits."""
    report = select_report(reports, wanted)
    models = {model.name: model for model in incumbents_first(report)}
    model = choose(wanted, "model", [model for model, _ in models])
    window = choose(wanted, "window", report.settings.windows)
    if wanted.get("version") == EVERY_VERSION and (model, EVERY_VERSION) not in models:
        return View(
            report, every_version(Past(report.settings, legend=report.legend), model), window
        )
    version = choose(wanted, "version", [version for name, version in models if name == model])
    return View(report, models[model, version], window)


def select_quality(reports: Sequence[Report], wanted: Mapping[str, str]) -> View | Period:
    """The period that a query names with `from` or `to`, or else its window."""
    report = select_report(reports, wanted)
    past = Past.of(report)
    if names_period(wanted):
        span, shown = select_span(report, wanted), select_past_segment(past, wanted)
        return Period(report, select_subject(report, wanted), span, shown=shown)
    view = select_view([report], wanted)
    terms, production = report.legend.models, report.settings.production
    names = (terms[code].name for code in view.subject.codes if code in terms)
    if view.version != EVERY_VERSION or {*map(production.threshold_of, names)} == {view.threshold}:
        return view
    # A window's bins can be read at only one threshold, but the timeline has each version's own.
    held, length = past.span(None, None), report.lengths[view.window]
    start = held.start if length is None else max(held.start, past.timeline.now - length)
    shown = select_past_segment(past, wanted)
    return Period(report, view.subject, past.rounded(start, held.end), shown=shown)


def names_period(wanted: Mapping[str, str]) -> bool:
    return bool(wanted.get("from") or wanted.get("to"))


def select_span(report: Report, wanted: Mapping[str, str]) -> Span:
    """The period of `from` and `to`, which without them is all that is held."""
    return Past.of(report).span(wanted.get("from") or None, wanted.get("to") or None)


def select_subject(report: Report, wanted: Mapping[str, str]) -> ModelVersion:
    """Any version that the timeline has. The default is all of the incumbent model's."""
    past = Past.of(report)
    live = {model.name: model for model in incumbents_first(report)}
    known = model_versions(past)
    folded = {name: model for name, model in live.items() if name[0] == OTHER}
    model = choose(wanted, "model", [name[0] for name in (*live, *reversed(known))])
    own = {name[1]: each for name, each in (known | folded).items() if name[0] == model}
    if len(own) > 1 or wanted.get("version") == EVERY_VERSION:
        together = folded.get((OTHER, OTHER)) if model == OTHER else None
        own = {EVERY_VERSION: together or every_version(past, model)} | own
    return own[choose(wanted, "version", [*own])]


def select_part(quality: View | Period, wanted: Mapping[str, str]) -> tuple[str, str] | None:
    if isinstance(quality, View):
        return select_segment(quality.report, wanted)
    return select_past_segment(quality.past, wanted)


def select_past_segment(past: Past, wanted: Mapping[str, str]) -> tuple[str, str] | None:
    """Like `select_segment`, among all the values that the timeline has."""
    if (name := _segment_named([*past.legend.segments], wanted)) is None:
        return None
    value, terms = wanted["segment_value"], past.legend.values[past.legend.segments[name]]
    if value == OTHER or part_named(past, name, value).codes:
        return name, value
    return name, choose(wanted, "segment_value", sorted(term.name[0] for term in terms.values()))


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
    if (name := _segment_named([*report.segments], wanted)) is None:
        return None
    return name, choose(wanted, "segment_value", [*report.segments[name].values])


def _segment_named(segments: Sequence[str], wanted: Mapping[str, str]) -> str | None:
    if ("segment" in wanted) != ("segment_value" in wanted):
        raise NoSuchViewError("give both `segment` and `segment_value`, or neither")
    if "segment" not in wanted:
        return None
    if not segments:
        raise NoSuchViewError(f"no segment {wanted['segment']!r}; `predictions.segments` has none")
    return choose(wanted, "segment", segments)


def choose(wanted: Mapping[str, str], key: str, offered: Sequence[str]) -> str:
    if not offered:
        raise NoSuchViewError("no model has predictions or outcomes in any window")
    if (choice := wanted.get(key, offered[0])) not in offered:
        distinct = [*dict.fromkeys(offered)]
        names = ", ".join(map(repr, distinct[:_MOST_NAMES_LISTED]))
        names += " and others" * (len(distinct) > _MOST_NAMES_LISTED)
        raise NoSuchViewError(f"no {key} {choice!r}; choose from {names}")
    return choice
