"""The dashboards' variables, transformations and legends, in Grafana's own libraries."""

import json
import math
import re
from contextlib import closing

import pytest

from tests.deploy.promtool import DEPLOY
from tests.engine.test_verdicts import FLOOR, MAPPED, Live
from tests.support.evaluating import scrape_of
from tests.support.grafana_libraries import running_grafana
from tests.support.programs import eventually
from tests.support.prometheus import running_prometheus, scraped
from tests.support.service import running_demo

FOLDER = DEPLOY / "grafana" / "dashboards"
BOARDS = {path.stem.removeprefix("streameval-"): path for path in sorted(FOLDER.iterdir())}
NAMES = ["women's shoes", '27" monitors', r"c:\new", "a.c", "abc", "(a|b)+ $5, {é}/[x]"]


@pytest.fixture(scope="module")
def grafana():
    with running_grafana() as show:
        yield lambda name, *more: show(json.loads(BOARDS[name].read_text()), *more)


def with_status(scrape, **tags):
    """Adds the series that the service exports beside an evaluation's own."""
    labels = ",".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in tags.items())
    scrape.text += f'streameval_evaluation_up{{evaluation="fraud",{labels}}} 1\n'
    return scrape


def tickets(pairs, **fields):
    events = [{"id": n, "label": a, "queue": p, **fields} for n, (a, p) in enumerate(pairs)]
    paths = {"decision": "value.queue"} | {name: f"value.{name}" for name in fields}
    return scrape_of(events, events, task="multiclass", predictions=paths)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboards")
    with (
        running_demo(folder) as first,
        running_demo(folder) as second,
        running_prometheus([first.address, second.address], folder, interval="3s") as running,
    ):
        replicas = "count by (instance) (rate(streameval_lost_records_total[1m]))"
        eventually(lambda: len(running.query(replicas)) == 2)
        yield running


@pytest.mark.parametrize("name", BOARDS)
def test_every_panel_shows_numbers_from_the_demo_under_names_of_their_own(grafana, demo, name):
    def check():
        for panel in grafana(name, demo).panels:
            title = panel["title"]
            # The demo's fault comes later, and another test fills this table.
            if title == "Open incidents":
                continue
            for series in panel["queries"]:
                assert any(one["value"] is not None for one in series), title
            if "tables" in panel:
                (table,) = panel["tables"]
                assert not [h for h, _ in table if re.match(r"Value|Time$|instance$", h)], title
                assert len(table[0][1]) <= max(map(len, panel["queries"])), title
            else:
                names = [one["name"] for series in panel["queries"] for one in series]
                assert len(set(names)) == len(names), title
                assert not re.search("namespace|model_version|reason|problem", str(names)), title

    eventually(check, timeout_s=45)


def test_every_variable_takes_any_text(grafana, tmp_path):
    """Each name is a deployment, a team, a model, a version and a class, with its own recall."""
    classes = [*NAMES, "two\nlines"]
    deployments = []
    for n, name in enumerate(NAMES):
        pairs = [
            (c, c if k == 0 else "no") for m, c in enumerate(classes) for k in range(n + m + 1)
        ]
        scrape = with_status(tickets(pairs, model=name, version=name), team=name)
        deployments.append((scrape, dict.fromkeys(("namespace", "job", "instance"), name)))
    with scraped(tmp_path, *deployments) as prometheus:
        for n, name in enumerate(NAMES):
            place = {"namespace": name, "job": name, "instance": [name]}
            shown = grafana("classes", prometheus, place | {"class": name})
            assert shown.variables["model_version"]["options"] == [name]
            assert shown.lines("Class recall")["Class recall"] == pytest.approx(1 / (2 * n + 1))
            offered = grafana("fleet", prometheus, {"tag_value": [name]}).variables
            assert offered["evaluation"]["options"] == ["fraud"]

        shown = grafana("classes", prometheus, {"namespace": NAMES[0], "class": "two\nlines"})
        assert shown.lines("Class recall")["Class recall"] == pytest.approx(1 / len(classes))
        for chosen in NAMES[:4], NAMES:
            shown = grafana("fleet", prometheus, {"job": chosen, "tag": "not a tag"})
            assert sorted(shown.table("Models with several classes")["model"]) == sorted(chosen)


def test_the_confusion_matrix_keeps_its_diagonal(grafana, tmp_path):
    """The first row skips two columns, b is never right, and c is never predicted."""
    with scraped(tmp_path, (tickets(["aa", "aa", "aa", "ad", "ba", "cb", "dd"]), {})) as prometheus:
        shown = grafana("classes", prometheus)
    assert list(shown.table("Confusion matrix").items()) == [
        ("actual\\predicted", ["a", "b", "c", "d"]),
        ("a", [3, 1, None, None]),
        ("b", [None, 0, 1, None]),
        ("c", [None, None, 0, None]),
        ("d", [1, None, None, 1]),
    ]
    assert shown.table("Confusion matrix by row")["a"] == [0.75, 1, None, None]


def test_thresholds_are_in_the_order_of_their_numbers(grafana, tmp_path):
    events = [{"id": n, "score": score, "label": 1} for n, score in enumerate([-9, 0, 7, 50])]
    settings = {"score_range": [-10, 100], "thresholds": [-5, -1, 5, 10], "threshold": 5}
    with scraped(tmp_path, (scrape_of(events, events, **settings), {})) as prometheus:
        bars = grafana("model", prometheus).table("By threshold", "barchart")
    assert bars["threshold"] == ["-5", "-1", "5", "10"]
    assert bars["Recall"] == [0.75, 0.75, 0.5, 0.25]


def test_incidents_name_what_they_have_and_each_deployment_has_its_own(grafana, tmp_path):
    def failing(name, paths, alerts):
        alerts = alerts | {"max_flag_rate_change": False}
        with closing(Live(tmp_path / name, predictions=paths, alerts=alerts)) as engine:
            engine.play(0, 2, caught=10, shop="b")
            engine.play(0, 1, caught=10).play(1, 1, caught=0).judge(2)
            return with_status(engine.scrape()), {"namespace": name, "instance": name}

    by_shop = failing("shops", MAPPED, {"segments": FLOOR, "max_recall_drop": 1})
    plain = [failing(name, {}, FLOOR | {"max_recall_drop": 1}) for name in ("live", "staging")]
    with scraped(tmp_path, by_shop, *plain) as prometheus:
        fleet, model = grafana("fleet", prometheus), grafana("model", prometheus)
    assert model.marks == ["min_recall of fraud"]
    assert "min_recall of xgb 1 shop a" in fleet.marks
    assert model.lines("Recall by version") == {"fraud": pytest.approx(0.5, abs=0.05)}
    assert set(fleet.lines("Recall")) == {
        "live fraud fraud",
        "staging fraud fraud",
        "shops fraud xgb 1",
    }
    incidents = fleet.table("Open incidents")
    assert set(incidents["namespace"]) == {"live", "staging", "shops"}
    assert not any(each is None or math.isnan(each) for each in incidents["Observed"])
