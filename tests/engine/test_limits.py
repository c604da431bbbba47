from contextlib import closing

import pytest

from streameval.engine.names import SavedNames
from streameval.serving.page.examples import answer_examples
from streameval.serving.rendering import render
from tests.support.evaluating import Engine, Scrape, report_of, scrape_of
from tests.support.rivals import rivals, together

BY_MODEL = {"predictions": {"model": "value.model"}, "windows": ["5m"]}


def models_of(scrape):
    return {series.labels["model"]: series.value for series in scrape.series("predictions")}


def test_a_hot_id_is_refused_while_the_events_around_it_count(engine_with):
    engine = engine_with(windows=["5m"]).advance(0)
    for batch in range(3):
        hot = [{"id": "hot", "label": 1}] * 600
        engine.feed([{"id": batch, "score": 0.9}], [*hot, {"id": batch, "label": 1}]).commit()
    scrape = engine.scrape()
    assert scrape.value("rejected_events_total", stream="labels", reason="too_many_events") == 800
    assert scrape.value("events_total", stream="labels") == 1003
    assert scrape.confusion() == (3, 0, 0, 0)


def test_the_limit_for_an_id_is_exact_whatever_its_size(engine_with):
    for limit in range(1, 6):
        engine = engine_with(limits={"max_events_per_id": limit})
        for size in (1, 2, 1, 3):
            engine.feed([], [{"id": 1, "label": 1}] * size)
        assert engine.report().streams["labels"].events == limit


def test_models_past_the_limit_count_under_other_and_are_not_duplicates_of_each_other():
    predictions = [{"id": 1, "score": 0.9, "model": f"m{n}", "at": n} for n in range(5)]
    scrape = scrape_of(predictions, limits={"max_models": 2}, **BY_MODEL)
    assert models_of(scrape) == {"m0": 1, "m1": 1, "__other__": 3}


def test_endless_new_names_leave_the_series_and_the_dictionaries_bounded(engine_with):
    paths = {"model": "value.id", "segments": {"user": "value.id"}, "label": "value.label"}
    engine = engine_with(predictions=paths, labels=None, windows=["5m"]).advance(0)
    for batch in range(5):
        engine.feed([{"id": f"{batch}-{n}", "score": 0.9, "label": 1} for n in range(4000)])
    report, saved = engine.report(), engine.evaluator.store.section("names", SavedNames)
    assert len(report.models) == len(report.segments["user"].values) == 101
    assert len(saved.models.terms) == len(saved.segments["user"].values.terms) == 10_001
    scrape = engine.scrape()
    assert scrape.total("segment_confusion", cell="tp") == 20_000
    assert scrape.confusion() == (20_000, 0, 0, 0)


def test_an_idle_model_is_retired_and_makes_room(engine_with):
    engine = engine_with(limits={"max_models": 1}, label_wait="10m", **BY_MODEL)
    engine.feed([{"id": 1, "score": 0.9, "model": "old"}])
    assert models_of(engine.advance(590).scrape()) == {"old": 0}, "its prediction is pending"
    assert models_of(engine.advance(600).scrape()) == {}
    engine.feed([{"id": 2, "score": 0.9, "model": "new", "at": 600}])
    assert models_of(engine.scrape()) == {"new": 1}


def test_a_late_label_brings_a_retired_model_back(engine_with):
    engine = engine_with(label_wait="10m", **BY_MODEL)
    engine.feed([{"id": 1, "score": 0.9, "model": "old"}]).advance(700).commit().report()
    scrape = engine.feed([], [{"id": 1, "label": 1, "at": 600}]).scrape()
    assert scrape.confusion(model="old") == (1, 0, 0, 0)


def three_weeks_of_rollouts():
    """Six versions and twenty shops a day, each of them in use for four hours."""
    return [
        {"id": at, "at": at, "score": 0.9, "label": 1}
        | {"model": f"v{at // 14_400}", "shop": f"s{at // 4320}"}
        for at in range(0, 21 * 86_400, 1080)
    ]


@pytest.mark.parametrize("limit", [100, 3])
def test_which_names_overflow_does_not_depend_on_how_a_backlog_is_read(engine_with, limit):
    events = three_weeks_of_rollouts()
    paths = {"model": "value.model", "segments": {"shop": "value.shop"}}
    limits = {"max_models": limit, "max_segment_values": limit}

    def read(batches, keeps_up=False):
        engine = engine_with(predictions=paths, label_wait="1h", windows="1d", limits=limits)
        for batch in batches:
            engine.feed(batch, batch)
            if keeps_up:
                engine.advance(batch[-1]["at"]).commit()
        scrape = engine.advance(21 * 86_400).commit().scrape()
        cells = scrape.series("segment_confusion", cell="tp")
        return {(s.labels["model"], s.labels["segment_value"]): s.value for s in cells}

    at_once = read([events])
    assert at_once == read([events[n : n + 40] for n in range(0, len(events), 40)], keeps_up=True)
    assert at_once == read([events[1000:], events[:1000]])
    models, shops = map(set, zip(*at_once, strict=True))
    if limit == 100:
        assert models == {f"v{n}" for n in range(120, 126)}
        assert shops == {f"s{n}" for n in range(400, 420)}
    else:
        assert models == {"v120", "v121", "v122", "__other__"}


def test_versions_in_use_are_shown_before_those_that_only_have_history(engine_with):
    engine = engine_with(predictions={"model": "value.model"}, windows="30d")
    scrape = engine.feed(three_weeks_of_rollouts()).advance(21 * 86_400).scrape()
    assert models_of(scrape).keys() == {"__other__", *(f"v{n}" for n in range(26, 126))}


def test_names_are_forgotten_once_nothing_refers_to_them(engine_with):
    paths = {"model": "value.model", "segments": {"shop": "value.shop"}}
    engine = engine_with(predictions=paths, label_wait="1h", max_lateness="1h", windows="1h")
    events = three_weeks_of_rollouts()[:400]
    for start in range(0, 400, 10):
        batch = events[start : start + 10]
        engine.feed(batch, batch).advance(batch[-1]["at"]).commit()
    saved = engine.evaluator.store.section("names", SavedNames)
    assert len(saved.models.terms) <= 3 < saved.models.last_code
    assert len(saved.segments["shop"].values.terms) <= 7 < saved.segments["shop"].values.last_code


def test_versions_that_all_would_never_show_again_are_summed_with_no_number_changed(tmp_path):
    settings = {"predictions": {"model": "value.model"}, "windows": ["1h", "all"], "examples": 2}
    settings |= {"label_wait": "10m", "limits": {"max_models": 3}}
    days = [
        rivals(
            40, {"champion": 0.8, f"v{day}": 0.7}, start=day * 86_400, first_id=40 * day, seed=day
        )
        for day in range(14)
    ]
    with closing(Engine(tmp_path, **settings)) as engine:
        for day, stream in enumerate(days):
            engine.feed(*stream).advance(day * 86_400 + 300).commit()
        merged = engine.restart().report()
    apart = report_of(*together(*days), at=13 * 86_400 + 300, **settings)

    def shown(report):
        scrape = Scrape(render([report]))
        names = ("confusion", "predictions", "roc_auc", "difference_lower", "comparison_verdict")
        found = {(n, *s.labels.values()): s.value for n in names for s in scrape.series(n)}
        query = {"model": "__other__", "version": "__other__", "window": "all", "cell": "fn"}
        spans = [(model.name, model.first_seen, model.last_seen) for model in report.models]
        return found, spans, answer_examples([report], query)["examples"]

    assert shown(merged)[0] == pytest.approx(shown(apart)[0], nan_ok=True)
    assert shown(merged)[1:] == shown(apart)[1:]
    assert {term.name[0] for term in merged.legend.models.values()} == {
        term.name[0] for term in apart.legend.models.values()
    }
    gone = {code for code, term in merged.legend.models.items() if term.name[0] in ("v0", "v1")}
    for counts in merged.counts:
        rivals_of = counts.aggregate.rivals(counts.cells)
        assert gone.isdisjoint([*counts.cells.models, *(() if rivals_of is None else rivals_of)])
    assert gone.isdisjoint(example.model for example in merged.examples.values())
