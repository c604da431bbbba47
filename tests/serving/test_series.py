"""How many series a scrape has, and what it costs to make the next one."""

import re
from dataclasses import replace

import pytest

from streameval.serving import rendering
from streameval.serving.catalogue import PREFIX, SECTIONS
from streameval.serving.catalogue.metric import WINDOW
from streameval.serving.detail import Tier, expected_series, tier_of
from streameval.serving.exposition import scrape_pieces
from streameval.serving.rendering import Rendering, render
from tests.deploy.promtool import RULES
from tests.support import heavy
from tests.support.evaluating import Engine, report_of
from tests.support.scrape import Scrape

PATHS = {"version": "value.version", "segments": {"country": "value.country"}}
SETTINGS = {"predictions": PATHS, "windows": ["5m", "1h"]}
TRAFFIC = {("new", "DE"): 40, ("new", "FR"): 9, ("new", "IS"): 1, ("old", "DE"): 3}


def events():
    kinds = [kind for kind, count in TRAFFIC.items() for _ in range(count)]
    predictions = [
        {"id": n, "score": n % 10 / 10, "version": version, "country": country}
        for n, (version, country) in enumerate(kinds)
    ]
    return predictions, [{"id": n, "label": n % 2} for n in range(len(kinds))]


def series_of(text):
    return {line for line in text.decode().splitlines() if 'evaluation="' in line}


@pytest.fixture(scope="module")
def report():
    return report_of(*events(), **SETTINGS)


@pytest.fixture(scope="module")
def minimal():
    return series_of(render([report_of(*events(), export="minimal", **SETTINGS)]))


def test_whatever_the_alert_rules_read_is_minimal():
    read = set(re.findall(rf"{PREFIX}(\w+)", RULES.read_text()))
    used = [metric for section in SECTIONS for metric in section.metrics if metric.name in read]
    assert {"check_failing", "problem", "source_up"} <= {metric.name for metric in used}
    assert [metric.name for metric in used if not metric.minimal] == []


def test_a_minimal_export_has_production_and_no_detail(report, minimal):
    assert minimal < series_of(render([report]))
    scrape = Scrape("\n".join(minimal) + "\n")
    assert sum(scrape.confusion(window="1h")) == sum(TRAFFIC.values())
    assert len(scrape.series("f_score", window="1h", model_version="new")) == 3
    assert {s.labels.get("threshold") for s in scrape.samples} == {None, "0.5"}
    assert not scrape.series("segment_recall") + scrape.series("roc_auc")


@pytest.mark.parametrize("share", [0, 0.4, 0.6, 0.8, 0.95, 1, 2])
def test_a_limit_keeps_the_minimal_series_and_counts_the_rest(report, minimal, share):
    whole = series_of(render([replace(report, max_series=None)]))
    limit = max(round(share * len(whole)), 1)
    text = render([replace(report, max_series=limit)])
    kept = series_of(text) & whole
    assert minimal & whole <= kept
    assert len(series_of(text)) == len(kept) + 1 <= max(limit, len(minimal))
    assert Scrape(text).value("dropped_series") == len(whole - kept)
    assert (kept == whole) == (share > 1)


def test_the_least_used_detail_goes_first(report):
    gone, limit = [], len(series_of(render([report])))
    while len(gone) < len(TRAFFIC):
        lines = series_of(render([replace(report, max_series=limit)]))
        limit = min(limit, len(lines)) - 1
        for version, country in TRAFFIC:
            marks = (f"{PREFIX}segment_recall{{", f'version="{version}"', f'value="{country}"')
            left = [line for line in lines if all(mark in line for mark in marks)]
            assert len(left) in (0, 2), "a value keeps all its windows, or none"
            if not left and (version, country) not in gone:
                gone.append((version, country))
    assert gone == [("old", "DE"), ("new", "IS"), ("new", "FR"), ("new", "DE")]


def text_of(rendered):
    return b"".join(scrape_pieces([rendered.lines]))


@pytest.fixture
def read(monkeypatch):
    """The name of each sample that is rendered."""
    names, real = [], rendering.text_of

    def noting(metric, identity, samples):
        samples = [*samples]
        names.extend([metric.name] * len(samples))
        return real(metric, identity, samples)

    monkeypatch.setattr(rendering, "text_of", noting)
    return names


@pytest.mark.parametrize("limits", [None, {"max_series": 700}])
def test_only_what_changed_is_rendered_again(tmp_path, read, limits):
    engine, last = Engine(tmp_path, limits=limits, **SETTINGS), None

    def scrape():
        nonlocal last
        report = engine.commit().report()
        expected = render([report])
        read.clear()
        last = Rendering(report, last)
        assert text_of(last) == expected
        return "recall" in read

    engine.feed(*events()).advance(10)
    assert scrape()
    engine.advance(60)
    assert not scrape()
    engine.feed(labels=[{"id": 0, "label": 1, "at": 60}]).advance(70)
    assert scrape(), "a label was corrected"
    engine.advance(400)
    assert scrape(), "the outcomes left a window"
    engine.close()


def test_lines_that_are_kept_do_not_depend_on_the_clock(report):
    counts = [replace(each, fill_ratio=0.123) for each in report.counts]
    later = replace(report, counts=counts, watermark=report.watermark + 10**9, lost_records=3)
    assert text_of(Rendering(later, Rendering(report))) == render([later]) != render([report])


def heavy_report(shape, count, **more):
    events, paths, settings = heavy.SHAPES[shape]
    paths = {"id": "value.id", "version": "value.version", "label": "value.label", **paths}
    return report_of([*events(range(count))], predictions=paths, labels=None, **settings | more)


@pytest.mark.parametrize("shape", heavy.SHAPES)
def test_the_limit_applies_before_the_work(shape, read):
    report = replace(heavy_report(shape, 1000), max_series=8000)
    rendered = Rendering(report)
    assert len(series_of(text_of(rendered))) == rendered.series <= 8000
    assert len(read) < 10_000 < rendered.dropped
    recalls = b"".join(rendered.lines.get("overall_recall") or rendered.lines["recall"]).decode()
    assert len(set(re.findall('model_version="(.*?)"', recalls))) == len(report.models)


def test_the_default_limit_is_100000_and_false_lifts_it():
    assert report_of().max_series == 100_000
    assert b"dropped_series" not in render([report_of(limits={"max_series": False})])


def test_past_its_time_a_rendering_has_the_essential_lines(report, minimal):
    rendered = Rendering(report, budget_s=-1)
    kept = {line for line in series_of(text_of(rendered)) if "dropped_series" not in line}
    assert kept < minimal and len(kept) == len(minimal) - 1 and rendered.dropped > 500


@pytest.mark.parametrize(
    "report",
    [
        lambda: heavy_report("1,000 tags", 10),
        lambda: heavy_report("a counter as version", 100, missing_label="ignore", threshold=0.45),
        lambda: report_of(*events(), missing_label="negative", **SETTINGS),
        lambda: report_of(
            [{"id": n, "scores": {"a": n / 9, "b": 0.5}, "country": n % 2} for n in range(9)],
            [{"id": n, "label": "abc"[n % 3]} for n in range(9)],
            task="multiclass",
            predictions={"scores": "value.scores", "segments": PATHS["segments"]},
        ),
    ],
)
def test_the_size_of_every_large_metric_is_known_before_it_is_read(report):
    for _, _, view in WINDOW.of(report()):
        for metric in (m for s in SECTIONS if s.scope is WINDOW for m in s.metrics):
            size = len([*metric.read(view)])
            if tier_of(metric, is_by_window=True) >= Tier.CLASSES:
                assert size == expected_series(metric, view), metric.name
            else:
                assert size <= 10, f"{metric.name} needs its labels in `expected_series`"


@pytest.mark.parametrize("export", ["full", "minimal"])
@pytest.mark.parametrize(
    ("settings", "recall", "precision"),
    [
        ({"threshold": 0.5}, 1 / 3, 1 / 2),
        ({"threshold": {"default": 0.5, "fraud": 0.25}}, 2 / 3, 2 / 3),
        ({"predictions": {"decision": "value.flag", "score": "value.score"}}, 1, 3 / 4),
    ],
)
def test_the_production_gauges_have_one_series_and_no_threshold(
    export, settings, recall, precision
):
    cases = [(0.9, 1), (0.8, 0), (0.3, 1), (0.1, 1)]
    rows = [{"id": n, "score": s, "label": y, "flag": True} for n, (s, y) in enumerate(cases)]
    scrape = Scrape(render([report_of(rows, rows, windows=["1h"], export=export, **settings)]))
    assert scrape.value("production_recall") == pytest.approx(recall)
    assert scrape.value("production_precision") == pytest.approx(precision)
    f1 = 2 * recall * precision / (recall + precision)
    assert scrape.value("production_f_score", beta="1") == pytest.approx(f1)
    assert not scrape.series("production_recall", threshold="0.5")
