"""Past periods, cohorts and the exported table, through the API, against brute force."""

import csv
import io
import random
import time
from functools import cache
from urllib.parse import urlencode
from urllib.request import urlretrieve

import duckdb
import pytest
from sklearn.metrics import confusion_matrix, recall_score

from tests.engine.test_timeline import DAYS, PATHS, WAIT, play, story
from tests.serving.page.traffic import live
from tests.support import brute_force
from tests.support.evaluating import START, Engine, report_of
from tests.support.service import fetch

HOUR, DAY = 3600, 86400
CELLS = ("tp", "fp", "fn", "tn")


def cells(matrix, prefix=""):
    return tuple(matrix[prefix + cell] for cell in CELLS)


def period(start, end):
    return {"from": START + start, "to": START + end}


@pytest.fixture(params=["ignore", "negative"], scope="module")
def history(request, tmp_path_factory):
    """A report after late, repeated and corrected labels and kills, and its brute force."""
    chance = random.Random(request.param)
    settings = {"label_wait": "3d", "missing_label": request.param}
    engine = Engine(tmp_path_factory.mktemp("state"), predictions=PATHS, **settings)
    deliveries = story(chance)
    report = play(engine, deliveries, chance)
    engine.close()
    predictions, labels = ([e for _, s, e in deliveries if s == own] for own in report.streams)
    outcomes = brute_force.outcomes(predictions, labels, WAIT, request.param)
    made = brute_force.without_duplicates(predictions, WAIT)

    def truth(start, end, version="*", shop=None):
        def is_wanted(p):
            is_within = start <= START + p["at"] < end
            return is_within and version in ("*", p["version"]) and shop in (None, p["shop"])

        own = [outcome for outcome in outcomes if is_wanted(outcome.prediction)]
        amounts = brute_force.confusion_by(brute_force.above(0.5), own, by_amount=True)
        weights = [(p["weight"], p["weight"] * (p["score"] > 0.5)) for p in made if is_wanted(p)]
        volume = sum(w for w, _ in weights), sum(w for _, w in weights)
        return brute_force.confusion(own), amounts, volume

    return live(report), truth


def test_any_period_and_the_one_before_equal_brute_force(site, history):
    report, truth = history
    site.reports, chance = [report], random.Random(1)
    for _ in range(25):
        ends = sorted(round(DAYS * DAY - 10 ** chance.uniform(2, 6.75)) for _ in range(2))
        version, shop = chance.choice("12*"), chance.choice([None, "x"])
        narrowing = {"segment": "shop", "segment_value": shop} if shop else {}
        view = site.api("view", version=version, **period(*ends), **narrowing)
        used = view["period"]
        assert used["from"] <= START + ends[0] < used["from"] + DAY
        assert used["to"] - DAY < START + ends[1] <= used["to"]
        assert view["before"]["period"]["to"] == used["from"]
        for each in (view, view["before"]):
            span = each["period"]["from"], each["period"]["to"]
            found = cells(each["production"]), cells(each["money"]["amount_confusion"])
            volume = each["period"]["predictions"], each["period"]["flagged"]
            assert (*found, volume) == truth(*span, version, shop)
            for segment in each["segments"]:
                for place, value in enumerate(segment["value"]):
                    own = tuple(column[place] for column in cells(segment))
                    assert own == truth(*span, version, value)[0]
        trend = view["trend"]
        for place in (0, len(trend["time"]) // 2):
            own = tuple(column[place] for column in cells(trend))
            assert own == truth(trend["start"][place], trend["time"][place], version, shop)[0]


@pytest.mark.parametrize("step", ["hour", "day", "week", "month"])
def test_every_exported_row_equals_brute_force(site, history, step):
    report, truth = history
    site.reports = [report]
    for by in ("", "version,shop"):
        rows = site.api("timeline", step=step, by=by)["rows"]
        for row in rows:
            found = cells(row), cells(row, "amount_"), (row["predictions"], row["flagged"])
            assert found == truth(
                row["start"], row["end"], row.get("version", "*"), row.get("shop")
            )
        assert sum(row["predictions"] for row in rows) == truth(0, 2 * START)[2][0]
    first = time.gmtime(rows[0]["start"])
    assert {"week": first.tm_wday == 0, "month": first.tm_mday == 1}.get(step, True)


def test_from_and_to_cut_the_first_and_last_row(site, history):
    site.reports = [history[0]]
    rows = site.api("timeline", step="week", **period(3 * DAY, 9 * DAY + 5))["rows"]
    spans = [(row["start"] - START, row["end"] - START) for row in rows]
    assert spans == [(3 * DAY, 7 * DAY), (7 * DAY, 10 * DAY)]
    assert cells(rows[1]) == history[1](START + 7 * DAY, START + 10 * DAY)[0]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (period(9 * DAY, 2 * DAY), "`from` must be earlier than `to`"),
        ({"from": "last tuesday"}, "`from` 'last tuesday' is not an RFC 3339 time"),
        ({"to": "1e999"}, "`to` '1e999'"),
        ({"from": "2031-01-01"}, "outside what is kept"),
        ({"to": "2020-01-01T00:00:00 02:00"}, "outside what is kept"),
    ],
)
def test_a_wrong_period_gets_the_range_that_is_held(site, history, query, words):
    site.reports = [history[0]]
    for endpoint in ("view", "examples", "timeline", "cohorts"):
        error = site.api(endpoint, 400, **query)["error"]
        assert words in error and "the timeline holds 2026-01-05T00:00:00Z to 2026-03-16T" in error


def test_what_would_be_ignored_is_refused(site, history):
    site.reports = [history[0]]
    for endpoint in ("view", "examples", "timeline", "incidents", "compare", "evaluations"):
        assert "no parameter 'form'" in site.api(endpoint, 400, form=1)["error"]
    assert fetch(f"{site.url}api/v1/view?version=1&version=2")[0] == 400
    assert "hour, day, week, month" in site.api("timeline", 400, step="year")["error"]
    assert "version, shop" in site.api("timeline", 400, by="class")["error"]


def joined(rows, paths=(), **settings):
    paths = {"label": "value.label", **dict(paths)}
    return live(report_of(rows, predictions=paths, labels=None, **settings))


def test_too_many_rows_are_refused_with_the_step_that_fits(site):
    rows = [
        {"at": at, "score": 1, "label": 1, "shop": n} for at in (0, 9 * DAY) for n in range(400)
    ]
    site.reports = [joined(rows, {"segments": {"shop": "value.shop"}})]
    assert "the step day would fit" in site.api("timeline", 400, step="hour", by="shop")["error"]
    assert len(site.api("timeline", step="day", by="shop")["rows"]) == 800


def test_names_stay_text_in_csv_and_as_they_are_in_parquet(site, tmp_path):
    names = ["=1+1", "-2", 'a,"b"\nc', "żółć"]
    rows = [{"score": 0.1, "label": 0, "it": name} for name in names]
    site.reports = [joined(rows, {"segments": {"recall": "value.it"}})]
    address = f"{site.url}api/v1/timeline?{urlencode({'by': 'recall'})}&format="
    table = [*csv.DictReader(io.StringIO(fetch(address + "csv")[1].lstrip("\ufeff"), newline=""))]
    assert [row["segments.recall"] for row in table] == ["'-2", "'=1+1", *names[2:]]
    assert [table[0][key] for key in ("start", "tn", "recall")] == ["2026-01-05T00:00:00Z", "1", ""]

    urlretrieve(address + "parquet", tmp_path / "t.parquet")
    columns = '"segments.recall", epoch(start), tn, recall'
    found = duckdb.read_parquet(str(tmp_path / "t.parquet")).select(columns).fetchall()
    assert found == [(name, START, 1, None) for name in sorted(names)]


def test_classes_in_a_period_agree_with_scikit_learn(site):
    chance = random.Random(3)
    rows = [
        {"at": chance.randrange(9 * DAY), "label": (actual := chance.choice("abcd"))}
        | {"given": chance.choice([actual, actual, *"abc"]), "shop": chance.choice("xy")}
        for _ in range(600)
    ]
    paths = {"decision": "value.given", "segments": {"shop": "value.shop"}}
    site.reports = [joined(rows, paths, task="multiclass")]
    own = [row for row in rows if 2 * DAY <= row["at"] < 3 * DAY]
    sides = [row["label"] for row in own], [row["given"] for row in own]
    chosen = period(2 * DAY, 3 * DAY)
    view = site.api("view", **chosen)
    assert view["confusion_matrix"]["weights"] == confusion_matrix(*sides).tolist()
    assert view["overall"]["recall"] == pytest.approx(recall_score(*sides, average="macro"))
    in_x = [row["label"] == row["given"] for row in own if row["shop"] == "x"]
    assert view["segments"][0]["recall"][0] == pytest.approx(sum(in_x) / len(in_x))
    narrowed = site.api("view", segment="shop", segment_value="x", **chosen)
    assert narrowed["overall"]["accuracy"] == pytest.approx(sum(in_x) / len(in_x))

    tn, fp, fn, tp = confusion_matrix(*([name == "b" for name in side] for side in sides)).ravel()
    of_b = site.api("view", **{"class": "b"}, **chosen)
    (row,) = (r for r in site.api("timeline", by="class", **chosen)["rows"] if r["class"] == "b")
    assert cells(of_b["production"]) == cells(row) == (tp, fp, fn, tn)
    assert (row["predictions"], row["flagged"]) == (len(own), tp + fp)
    assert "takes only one" in site.api("timeline", 400, by="class,shop")["error"]
    site.api("view", 400, segment="shop", segment_value="x", **{"class": "b"}, **chosen)


@cache
def loans(missing_label, days):
    """An unchanged model with a recall of 0.7. Catches show within 30 days, misses in 20 to 110."""
    chance, predictions, labels = random.Random(5), [], []
    for number in range(40 * days):
        at, is_bad = number * DAY / 40, chance.random() < 0.5
        is_caught = is_bad and chance.random() < 0.7
        predictions.append({"id": number, "at": at, "score": float(is_caught)})
        delay = chance.uniform(0, 30) if is_caught else chance.uniform(20, 110)
        if is_bad or missing_label == "ignore":
            labels.append({"id": number, "at": at + delay * DAY, "label": is_bad})
    come = [label for label in labels if label["at"] < days * DAY]
    settings = {"label_wait": "120d", "missing_label": missing_label, "windows": ["30d"]}

    def matured(start, end):
        own = [each for each in labels if start <= START + predictions[each["id"]]["at"] < end]
        return sum(each["at"] < days * DAY for each in own) / len(own)

    return live(report_of(predictions, come, at=days * DAY, **settings)), matured


@pytest.mark.parametrize("missing_label", ["ignore", "negative"])
@pytest.mark.parametrize(("days", "error"), [(268, 0.05), (85, 0.12)])
def test_cohorts_say_how_mature_they_are_and_agree_at_equal_age(site, missing_label, days, error):
    """The shorter history is younger than its slowest labels."""
    report, matured = loans(missing_label, days)
    site.reports = [report]
    cohorts = site.api("cohorts", step="month")
    assert cohorts["recall"][-1] > 0.95 and cohorts["recall"][0] < 0.9
    truth = [*map(matured, cohorts["start"], cohorts["end"])]
    assert cohorts["matured"] == pytest.approx(truth, abs=error)
    assert cohorts["settled"][-3:] == [False] * 3
    assert cohorts["settled"][0] == (days > 120)
    rows = site.api("timeline", step="month")["rows"]
    assert [row["matured"] for row in rows] == pytest.approx(cohorts["matured"])
    (at_60,) = (age for age in cohorts["at_age"] if age["age_seconds"] == 60 * DAY)
    assert at_60["recall"][-1] is None and at_60["predictions"][-1] == 0
    compared = [r for r, n in zip(at_60["recall"], at_60["positives"], strict=True) if n > 200]
    assert compared and compared == pytest.approx(
        [0.7 / (0.7 + 0.3 * 40 / 90)] * len(compared), abs=0.05
    )


def test_a_period_keeps_the_threshold_that_it_had_and_marks_what_changed(site, tmp_path):
    paths = {"label": "value.label", "version": "value.version"}
    engine = Engine(tmp_path, predictions=paths, labels=None, windows=["all"])
    engine.feed([{"score": 0.6, "label": 1, "version": 1}]).advance(DAY).commit()
    engine.restart(threshold=0.7).feed([{"at": 2 * DAY, "score": 0.6, "label": 1, "version": 2}])
    site.reports = [live(engine.advance(3 * DAY).commit().report())]
    engine.close()
    early, whole = (site.api("view", **period(0, end)) for end in (DAY, 3 * DAY))
    assert (early["threshold"], early["production"]["recall"]) == (0.5, 1)
    assert (whole["threshold"], whole["production"]["recall"], whole["version"]) == (None, 0.5, "*")
    marks = [mark["text"] for mark in whole["trend"]["marks"]]
    assert marks == ["Version 2 began", "The threshold went from 0.5 to 0.7"]


@pytest.mark.parametrize("own_threshold", [0.5, 0.7])
def test_all_versions_of_a_window_are_each_judged_at_their_own_threshold(site, own_threshold):
    rows = [{"score": 0.6, "label": 1, "version": version} for version in (1, 2)]
    threshold = {"default": 0.5, "fraud@2": own_threshold}
    site.reports = [joined(rows, {"version": "value.version"}, threshold=threshold)]
    found = site.api("view", version="*")["production"]
    assert cells(found) == ((2, 0, 0, 0) if own_threshold == 0.5 else (1, 0, 1, 0))


def test_a_windows_chart_reaches_back_to_the_predictions_behind_its_outcomes(site):
    predictions = [{"id": n, "at": n * HOUR, "score": float(n < 100)} for n in range(240)]
    labels = [{"id": n, "at": (n + 40) * HOUR, "label": 1} for n in range(200)]
    site.reports = [live(report_of(predictions, labels, windows=["1h"], label_wait="30d"))]
    trend = site.api("view")["trend"]
    assert 41 * HOUR <= START + 239 * HOUR - trend["start"][0] <= 50 * HOUR
    assert trend["recall"][0] == 0 and trend["recall"][-1] is None and not trend["settled"][-1]


def test_bounds_widen_where_a_periods_misses_come_together(site):
    widths = []
    for is_missed in (lambda n: n % 5 == 0, lambda n: n // 50 % 5 == 0):
        rows = [{"at": n * 72, "score": float(not is_missed(n)), "label": 1} for n in range(1200)]
        site.reports = [joined(rows)]
        found = site.api("view", **period(0, DAY))["production"]
        widths.append(found["recall_upper"] - found["recall_lower"])
    assert widths[0] < 0.05 and widths[1] > 0.2


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_period_with_no_predictions_is_empty_everywhere(site, task):
    rows = [{"at": at, "score": 1, "given": "a", "label": 1, "shop": "x"} for at in (0, 9 * DAY)]
    paths = {"segments": {"shop": "value.shop"}}
    paths |= {} if task == "binary" else {"decision": "value.given"}
    site.reports, gap = [joined(rows, paths, task=task)], period(2 * DAY, 4 * DAY)
    for narrowing in ({}, {"segment": "shop", "segment_value": "x"}):
        view = site.api("view", **gap, **narrowing)
        assert (view["production"] or view["overall"])["recall"] is None
        assert view["period"]["predictions"] == 0
        assert set(site.api("cohorts", **gap, **narrowing)["recall"]) == {None}
    assert site.api("timeline", by="shop", **gap) == {"rows": []}
    assert site.api("examples", **gap)["total"] == 0
