"""How many series a scrape has, and what it costs to make the next one."""

import re
from dataclasses import replace

import pytest

from streameval.serving import detail, exposition
from streameval.serving.catalogue import PREFIX, SECTIONS
from streameval.serving.exposition import Scrapes, render
from streameval.serving.watched import WatchedReport
from tests.deploy.promtool import RULES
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
    whole = series_of(render([report]))
    limit = max(round(share * len(whole)), 1)
    text = render([replace(report, max_series=limit)])
    kept = series_of(text) & whole
    assert minimal <= kept
    assert len(series_of(text)) == len(kept) + 1 <= max(limit, len(minimal) + 1)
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
    assert gone == sorted(TRAFFIC, key=TRAFFIC.get)


def test_very_many_series_are_warned_of_once(report, monkeypatch, caplog):
    Scrapes().text([report])
    monkeypatch.setattr(detail, "MANY_SERIES", 100)
    Scrapes().text([replace(report, max_series=10**6)])
    assert not caplog.messages
    scrapes = Scrapes()
    count = len(series_of(scrapes.text([report])))
    scrapes.text([replace(report)])
    (warning,) = caplog.messages
    assert all(words in warning for words in (f"{count:,} ", "export: minimal", "max_series"))


@pytest.mark.parametrize("limits", [None, {"max_series": 700}])
def test_only_what_changed_is_rendered_again(tmp_path, monkeypatch, limits):
    rendered, lines = [], exposition._lines
    monkeypatch.setattr(exposition, "_lines", lambda m, *a: rendered.append(m.name) or lines(m, *a))
    engine, scrapes = Engine(tmp_path, limits=limits, **SETTINGS), Scrapes()

    def scrape():
        report = engine.commit().report()
        expected = render([report])
        rendered.clear()
        assert scrapes.text([report]) == expected
        return "recall" in rendered

    engine.feed(*events()).advance(10)
    assert scrape()
    engine.advance(60)
    assert not scrape()
    engine.feed(labels=[{"id": 0, "label": 1, "at": 60}]).advance(70)
    assert scrape(), "a label was corrected"
    engine.advance(400)
    assert scrape(), "the outcomes left a window"
    engine.close()


def test_a_fill_ratio_is_exported_only_beside_the_watermark(report):
    """Or its lines would be kept while it moves."""
    other = replace(report, counts=[replace(c, fill_ratio=0.123) for c in report.counts])
    for scope in {section.scope for section in SECTIONS}:
        part = exposition._Part(scope, report)
        lines = part.lines(frozenset())
        if part.report.agrees_with(replace(other, watermark=report.watermark + 1)):
            assert exposition._Part(scope, other).lines(frozenset()) == lines


def test_a_watched_report_minds_only_the_fields_that_were_read(report):
    watched, later = WatchedReport(report), replace(report, lost_records=5)
    assert watched.longest_window == "1h"
    assert watched.agrees_with(later)
    assert watched.lost_records == 0
    assert not watched.agrees_with(later)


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
