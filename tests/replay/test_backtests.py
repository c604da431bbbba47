"""The incidents of a whole history in a file."""

from datetime import UTC, datetime

import pytest

from tests.replay.commands import streameval, write
from tests.support.evaluating import START

DAY = 86400


def rows(caught_on_day, days, gap=300):
    for n, time in enumerate(range(0, days * DAY, gap)):
        is_caught = n % 10 < caught_on_day(time / DAY)
        yield {"score": 0.1 + 0.8 * is_caught, "label": 1, "time": START + time}


def evaluate(folder, events, *options):
    file = write(folder / "rows.jsonl", list(events))
    return streameval("evaluate", file, "--score", "score", "--label", "label", *options)


def day_of(text):
    return (datetime.fromisoformat(text) - datetime.fromtimestamp(START, UTC)).total_seconds() / DAY


def test_falls_that_no_window_still_holds_are_listed_in_order(tmp_path):
    history = list(rows(lambda day: 3 if 10 <= day < 11 or day >= 39 else 9, days=40))
    options = ["--time", "time", "--min-recall", "0.87"]
    found = evaluate(tmp_path, history, *options, "--format", "json").evaluation["incidents"]
    old, present = (incident for incident in found if incident["severity"] == "critical")
    assert day_of(old["since"]) == pytest.approx(10, abs=0.05)
    assert 11 < day_of(old["resolved_at"]) < 12
    assert (old["check"], old["target"]) == ("min_recall", 0.87)
    assert old["observed"] == pytest.approx(0.3, abs=0.03)
    assert day_of(present["since"]) == pytest.approx(39, abs=0.05)
    assert present["resolved_at"] is None

    table = evaluate(tmp_path, history, *options).out
    assert table.count("below the floor of 87%") == 2
    assert "still open" in table


@pytest.mark.parametrize(("caught", "incidents"), [(8, 1), (9, 0)])
def test_rows_with_no_times_are_judged_once(tmp_path, caught, incidents):
    ran = evaluate(tmp_path, rows(lambda _: caught, 1), "--min-recall", "0.87", "--format", "json")
    assert [each["since"] for each in ran.evaluation["incidents"]] == [None] * incidents


def test_a_first_batch_of_labels_with_its_misses_first_is_no_incident(tmp_path):
    scored = [
        {"id": n, "score": 0.1 + 0.8 * (n % 10 > 0), "time": START + 60 * n} for n in range(600)
    ]
    by_score = enumerate(sorted(scored, key=lambda prediction: prediction["score"]))
    labels = [{"id": p["id"], "label": 1, "time": START + DAY // 2 + n // 5} for n, p in by_score]
    streams = {name: {"topic": name, "time": "value.time"} for name in ("predictions", "labels")}
    config = {"evaluations": {"fraud": streams | {"alerts": {"min_recall": 0.87}}}}
    ran = streameval(
        *("replay", "--format", "json", "--config", write(tmp_path / "c.yaml", str(config))),
        f"predictions={write(tmp_path / 'p.jsonl', scored)}",
        f"labels={write(tmp_path / 'l.jsonl', labels)}",
    )
    assert (ran.evaluation["incidents"], ran.evaluation["problems"]) == ([], [])
