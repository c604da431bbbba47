import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin

import pytest

from streameval.serving.rendering import render
from tests.serving.page.traffic import FIELDS, busy_report, counted_by_hand, live
from tests.support.evaluating import START, report_of
from tests.support.scrape import Scrape
from tests.support.service import fetch

CELLS = ("tp", "fp", "fn", "tn")


@pytest.mark.parametrize("threshold", [0, 0.001, 0.137, 0.5, 0.62, 0.999, 1])
def test_the_curve_is_exact_at_every_listed_threshold(site, threshold):
    site.reports = [busy_report()]
    curve = site.api("view", model="challenger", version="9", window="1h")["curve"]
    row = curve["threshold"].index(threshold)
    expected = counted_by_hand("challenger", "9", threshold)
    assert {cell: curve[cell][row] for cell in CELLS} == expected


def test_the_numbers_are_those_of_the_gauges(site):
    site.reports = [busy_report()]
    view, scrape = site.api("view"), Scrape(render(site.reports))
    which = {"model": "champion", "window": "5m"}
    numbers = view["production"] | view["scores"] | view["signals"]
    for name in (
        *("recall", "recall_lower", "recall_upper", "precision", "precision_upper"),
        *("estimated_recall", "estimated_precision", "predicted_positive_ratio"),
    ):
        assert numbers[name] == scrape.value(name, threshold="0.5", **which), name
    for name in (*view["scores"], "predictions", "label_delay_median_seconds"):
        assert numbers[name] == scrape.value(name, **which), name
    assert view["calibration"]["error"] == scrape.value("calibration_error", **which)
    for objective, advice in view["advice"].items():
        assert advice["threshold"] == scrape.value("best_threshold", objective=objective, **which)
    (country,) = view["segments"]
    for value, recall in zip(country["value"], country["recall"], strict=True):
        assert recall == scrape.value("segment_recall", segment_value=value, **which)


def test_the_default_is_the_longest_serving_model_that_still_predicts(site):
    served = {"retired": [0], "incumbent": [10, 1000], "a newcomer": [900, 1000]}
    predictions = [
        {"id": at, "at": at, "score": 0.5, "model": model}
        for model, times in served.items()
        for at in times
    ]
    site.reports = [live(report_of(predictions, predictions=FIELDS))]
    (evaluation,) = site.api("evaluations")["evaluations"]
    assert [pair["model"] for pair in evaluation["models"]] == [
        "incumbent",
        "a newcomer",
        "retired",
    ]
    assert site.api("view")["model"] == "incumbent"


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ({"evaluation": "spam"}, "no evaluation 'spam'; choose from 'fraud'"),
        ({"model": "x"}, "no model 'x'; choose from 'champion', 'challenger'"),
        ({"model": "challenger", "version": ""}, "no version ''; choose from '8', '9'"),
        ({"window": "60m"}, "no window '60m'; choose from '5m', '1h', 'all'"),
    ],
)
def test_an_unknown_name_is_refused_with_the_known_ones(site, query, error):
    site.reports = [busy_report()]
    assert site.api("view", 404, **query) == {"error": error}


def test_before_there_is_anything_to_show(site):
    assert site.api("evaluations")["evaluations"] == []
    assert "loading" in site.api("view", 503)["error"]
    site.reports = [live(report_of())]
    assert "no model" in site.api("view", 404)["error"]


def test_an_undefined_ratio_is_null(site):
    site.reports = [live(report_of([{"id": 1, "score": 0.1}], [{"id": 1, "label": 0}]))]
    view = site.api("view")
    assert view["production"]["tn"] == 1
    assert view["production"]["recall"] is view["scores"]["roc_auc"] is None
    assert set(view["trend"]["precision"]) == {None}


def test_weights_are_not_rounded_and_outcomes_are_not_weighted(site):
    predictions, labels = [{"id": 1, "score": 0.9}], [{"id": 1, "label": 1, "weight": 2.5}]
    site.reports = [live(report_of(predictions, labels, labels={"weight": "value.weight"}))]
    view = site.api("view")
    assert (view["production"]["tp"], view["curve"]["tp"][0]) == (2.5, 2.5)
    assert view["production"]["outcomes"] == 1


@pytest.mark.parametrize(("each_step", "span_seconds"), [(100, 30), (20, 150), (1, 450)])
def test_a_trend_point_holds_the_predictions_of_its_span(site, each_step, span_seconds):
    """Recall falls from 1 to 0 after half an hour. Fewer outcomes make a longer span."""
    times = [30 * step + 1 for step in range(120) for _ in range(each_step)]
    joined = [{"at": at, "score": 0.9 if at < 1800 else 0.1, "label": 1} for at in times]
    joined += [{"at": at, "score": 0.9, "label": 0} for at in times]
    paths = {"label": "value.label"}
    report = report_of(joined, at=3598, predictions=paths, labels=None, windows=["1h", "1d"])
    site.reports = [live(report)]
    trend = site.api("view")["trend"]
    assert trend["span_seconds"] == span_seconds
    assert trend["time"][-1] == START + 3598
    for end, tp, fn in zip(trend["time"][:-1], trend["tp"], trend["fn"], strict=False):
        held = [at for at in times if end - START - span_seconds <= at < end - START]
        assert (tp, fn) == (sum(at < 1800 for at in held), sum(at > 1800 for at in held))
    assert site.api("view", window="1d")["trend"]["recall"][0] is None


def test_counts_from_flink_claim_only_what_they_can_know(site):
    report = busy_report()
    timeline = replace(report.timeline, has_predictions=False)
    site.reports = [replace(report, joined_here=False, timeline=timeline)]
    view, (evaluation,) = site.api("view"), site.api("evaluations")["evaluations"]
    assert view["production"]["tp"] == counted_by_hand("champion", "7", 0.5)["tp"]
    assert view["trend"] and view["calibration"] and view["scores"]["log_loss"]
    assert view["signals"] is evaluation["pipeline"]["streams"]["labels"]["duplicates"] is None
    assert evaluation["pipeline"]["pending_predictions"] is None
    assert evaluation["windows"][0]["unmatched_labels"] is None


@pytest.mark.parametrize("path", ["nope", "view/7", "../v2/view"])
def test_an_unknown_endpoint_is_a_json_error_that_names_the_known_ones(site, path):
    status, text = fetch(urljoin(f"{site.url}api/v1/", path))
    assert status == 404
    assert "/api/v1/evaluations" in json.loads(text)["error"]


def test_a_summary_has_the_numbers_of_the_default_view(site):
    site.reports = [replace(live(report_of()), name="empty"), busy_report()]
    (summary,), view = site.api("summaries")["summaries"], site.api("view", evaluation="fraud")
    keys = ("evaluation", "model", "version", "window", "recall", "precision")
    assert summary == {key: (view | view["production"])[key] for key in keys}


def test_only_the_page_s_own_files_are_served(site):
    assert fetch(site.url + "static/main.js")[0] == 200
    assert fetch(site.url + "static/routes.py")[0] == 404


def keys_of(document):
    if isinstance(document, list):
        return set().union(*map(keys_of, document))
    return set(document) | keys_of([*document.values()]) if isinstance(document, dict) else set()


def test_every_field_is_documented(site):
    site.reports = [busy_report()]
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text(encoding="utf-8")
    view, (evaluation,) = site.api("view"), site.api("evaluations")["evaluations"]
    del view["advice"], evaluation["settings"]["alerts"]  # Their keys come from the configuration.
    assert keys_of([view, evaluation]) - set(re.findall(r"`(\w+)`", manual)) == set()
