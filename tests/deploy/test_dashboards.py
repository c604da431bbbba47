"""The dashboards' queries, under promtool. test_grafana.py has what Grafana makes of them."""

import json
import re
from contextlib import closing

import pytest

from deploy.grafana.generate import FOLDER, dashboards
from tests.deploy.promtool import check_rules, expecting, input_series
from tests.engine.test_verdicts import FLOOR, MAPPED, Live
from tests.support.evaluating import START, scrape_of

BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.iterdir())}


def queries(board):
    for panel in board["panels"]:
        for target in panel.get("targets", ()):
            yield (panel["type"], panel["title"], target["legendFormat"]), target["expr"]


def filled(query, chosen):
    """Each value is taken as a regular expression."""
    return re.sub(r"\$\{?(\w+)(:regex\})?", lambda found: chosen[found[1]], query)


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Older Grafanas cannot read v2.
def test_the_committed_dashboards_are_what_the_generator_writes():
    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == dashboards(), "run python -m deploy.grafana.generate"


def test_numbers_come_from_one_replica_at_its_own_production_threshold(tmp_path):
    scores = [0.2, 0.4, 0.6, 0.8]
    predictions = [{"id": n, "score": score} for n, score in enumerate(scores)]
    labels = [{"id": n, "label": 1} for n in range(len(scores))]
    # Replica b stalls at minute 0. Replica a restarts with a new threshold at minute 2.
    history = {"a": [(0.5, 0), (0.5, 60), (0.7, 120)], "b": [(0.5, 0), (0.1, 0), (0.1, 0)]}
    values = {}
    for instance, minutes in history.items():
        for minute, (threshold, now) in enumerate(minutes):
            for sample in scrape_of(predictions, labels, threshold=threshold, at=now).samples:
                target = {"job": "streameval", "instance": instance} | sample.labels
                key = sample.name, tuple(target.items())
                values.setdefault(key, [None] * 3)[minute] = sample.value
    series = [input_series(name, dict(labels), row) for (name, labels), row in values.items()]

    chosen = dict.fromkeys(("namespace", "model_version"), "") | {"job": "streameval"}
    chosen |= {"instance": ".*", "evaluation": "fraud", "model": "fraud", "window": "5m"}
    shown = {key: filled(expr, chosen) for key, expr in queries(BOARDS["streameval-model"])}
    recall = shown["timeseries", "Recall", "Recall"]
    flagged = shown["table", "Confusion matrix", "Predicted positive"]
    threshold = shown["stat", "In production", "{{threshold}}"]
    expected = [
        *(expecting(recall, minute, [({}, r)]) for minute, r in enumerate([0.5, 0.5, 0.25])),
        expecting(flagged, 0, [({"actually": "positive"}, 2), ({"actually": "negative"}, 0)]),
        expecting(threshold, 2, [({"threshold": "0.7"}, 1)]),
    ]
    check_rules(tmp_path, series, expected)


def test_the_fleet_table_is_sorted_by_a_column_without_nan(tmp_path):
    predictions = [{"id": n, "score": 0.1, "model": model} for n, model in enumerate("ab")]
    labels = [{"id": 0, "label": 1}, {"id": 1, "label": 0}]
    scrape = scrape_of(predictions, labels, predictions={"model": "value.model"})
    series = [input_series(one.name, one.labels, [one.value]) for one in scrape.samples]
    chosen = dict.fromkeys(("namespace", "job", "instance"), ".*")
    chosen |= {"evaluation": "fraud", "window": "5m"}
    shown = dict(queries(BOARDS["streameval-fleet"]))
    recall, positives = (
        filled(shown["table", "Models", column], chosen) for column in ("Recall", "Positives")
    )
    a, b = ({"evaluation": "fraud", "model": model} for model in "ab")
    expected = [expecting(recall, 0, [(a, 0)]), expecting(positives, 0, [(a, 1), (b, 0)])]
    check_rules(tmp_path, series, expected)


def test_the_fleet_puts_trouble_first_and_is_narrowed_by_a_tag(tmp_path):
    exported = {
        "stopped": {"evaluation_up": 0},
        "failing": {"check_failing": 1, "source_up": 0},
        "cut-off": {"source_up": 0, "problem": 1},
        "warned": {"problem": 1},
        "not-measured": {"measured": 0},
        "fine": {},
    }
    series = []
    for name, values in exported.items():
        usual = {"evaluation_up": 1, "source_up": 1, "check_failing": 0, "problem": 0}
        usual["measured"] = 1
        for metric, value in (values if name == "stopped" else usual | values).items():
            labels = {"evaluation": name, "team": name[0], "severity": "critical"}
            series += [
                input_series(f"streameval_{metric}", labels | {"instance": replica}, [value])
                for replica in "ab"
            ]
    board = BOARDS["streameval-fleet"]
    chosen = dict.fromkeys(("namespace", "job", "instance", "evaluation"), ".*")
    chosen |= {"tag": "team", "tag_value": "s"}
    state = filled(dict(queries(board))["table", "Evaluations", "State"], chosen)
    (choice,) = (each for each in board["templating"]["list"] if each["name"] == "evaluation")
    offered = re.fullmatch(r"label_values\((.*), evaluation\)", choice["query"])[1]
    offered = f"max by (evaluation) ({filled(offered, chosen)})"
    expected = [
        expecting(state, 0, [({"evaluation": name}, rank) for rank, name in enumerate(exported)]),
        expecting(offered, 0, [({"evaluation": "stopped"}, 0)]),
    ]
    assert "allValue" not in choice
    check_rules(tmp_path, series, expected)


def test_classes_are_read_at_their_own_thresholds_and_confusions_are_off_the_diagonal(tmp_path):
    chosen = dict.fromkeys(("namespace", "job", "instance", "model_version"), "")
    chosen |= {"evaluation": "fraud", "model": "fraud", "window": "5m"}
    shown = {key[1:]: expr for key, expr in queries(BOARDS["streameval-classes"])}

    def check(scrape, key, expected):
        series = [input_series(one.name, one.labels, [one.value]) for one in scrape.samples]
        expr = filled(shown[key], chosen)
        check_rules(tmp_path, series, [expecting(expr, 0, expected)])

    posts = [{"id": 1, "scores": {"a": 0.4, "b": 0.4}, "label": ["a", "b"]}]
    settings = {"task": "multilabel", "class_thresholds": {"a": 0.35}}
    for more in ({}, {"export": "minimal"}):
        scrape = scrape_of(posts, posts, predictions={"scores": "value.scores"}, **settings, **more)
        check(
            scrape, ("The 30 worst classes", "Recall"), [({"class": "a"}, 1), ({"class": "b"}, 0)]
        )

    tickets = [{"id": n, "label": "a", "queue": queue} for n, queue in enumerate("aaab")]
    scrape = scrape_of(tickets, tickets, task="multiclass", predictions={"decision": "value.queue"})
    confusion = {"actual": "a", "predicted": "b"}
    check(scrape, ("Commonest confusions", "Of actual"), [(confusion, 0.25)])


def test_provisional_recall_is_shown_where_there_is_one(tmp_path):
    scrape = scrape_of([{"id": 1, "score": 0.9}], [{"id": 1, "label": 1}], missing_label="negative")
    series = [input_series(one.name, one.labels, [one.value]) for one in scrape.samples]
    chosen = dict.fromkeys(("namespace", "job", "instance", "model_version"), "")
    chosen |= {"evaluation": "fraud", "model": "fraud", "window": "5m"}
    expr = dict(queries(BOARDS["streameval-model"]))[
        "timeseries", "Estimated and provisional", "{{which}} recall"
    ]
    expected = expecting(filled(expr, chosen), 0, [({"which": "provisional"}, 1)])
    check_rules(tmp_path, series, [expected])


def test_an_open_incident_is_in_the_table(tmp_path):
    alerts = FLOOR | {"max_flag_rate_change": False}
    with closing(Live(tmp_path / "state", predictions=MAPPED, alerts=alerts)) as engine:
        engine.play(0, 1, caught=10).play(1, 1, caught=0).judge(2)
        series = [input_series(s.name, s.labels, [s.value]) for s in engine.scrape().samples]
    board = BOARDS["streameval-fleet"]
    chosen = dict.fromkeys(("namespace", "job", "instance", "evaluation"), ".*")
    check = {"evaluation": "fraud", "model": "xgb", "model_version": "1", "check": "min_recall"}
    shown = {key[2]: expr for key, expr in queries(board) if key[1] == "Open incidents"}
    values = {"Target": 0.87, "Since": 1000 * (START + 3600), "Worsenings": 0}
    labels = check | {"severity": "critical"}
    expected = [
        expecting(filled(shown[name], chosen), 0, [(labels, value)])
        for name, value in values.items()
    ]
    check_rules(tmp_path, series, expected)
