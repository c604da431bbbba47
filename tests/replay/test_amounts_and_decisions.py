"""Money as people export it, optional fields that are bad, and values that nearly match."""

import json
import logging
import time

import numpy as np
import pytest
from sklearn import metrics

from tests.replay.commands import evaluate, streameval, write
from tests.support.evaluating import scrape_of

FRAUD, BLOCKED = [1, 1, 1, 1, 0], [1, 1, 0, 0, 1]
AMOUNTS = [1250, 80, 2400, 1_234_567.5, 19.99]
DECIDED = ("--label", "fraud", "--decision", "action", "--flagged", "block")


def rows(**columns):
    columns = {"fraud": FRAUD, "action": np.take(["allow", "block"], BLOCKED).tolist(), **columns}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def run(folder, events, *options, name="a.csv"):
    lines = [events[0], *(event.values() for event in events)]
    text = "".join(";".join(map(str, line)) + "\n" for line in lines)
    file = write(folder / name, text if name.endswith(".csv") else events)
    return streameval("evaluate", file, *DECIDED, "--format", "json", *options)


def german(text):
    return text.translate(str.maketrans(".,", ",."))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    "spell",
    [
        "${:,.2f}".format,
        "USD {:.2f}".format,
        lambda amount: f"${amount:,.2f}".removesuffix(".00"),
        lambda amount: german(f"{amount:,.2f}\xa0€"),
        lambda amount: german(f"EUR {amount:,.2f}").replace(",00", ",-"),
        lambda amount: german(f"{amount:,.2f}").removesuffix(",00"),
        lambda amount: german(f"{amount:,.2f} zł").replace(".", " "),
        lambda amount: f"CHF {amount:,.2f}".replace(",", "'"),
        lambda amount: f"₹{amount:,.2f}".replace("1,234,", "12,34,"),
        "{:.3f}".format,
    ],
)
def test_money_in_any_spelling(tmp_path, name, spell):
    ran = run(tmp_path, rows(amount=[*map(spell, AMOUNTS)]), "--amount", "amount", name=name)
    expected = metrics.recall_score(FRAUD, BLOCKED, sample_weight=AMOUNTS)
    assert (ran.result["amount_recall"], ran.err) == (pytest.approx(expected), "")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("amounts", "cause"),
    [
        (["80", "1.250", "2.400", "5", "7"], "1250"),
        (["80", "1.251", "2.399", "5", "7"], "125"),
        (["$80", "€12.50", "$24", "$5", "$7"], "is in EUR, and earlier amounts are in USD"),
        (["80 SEK", "12 NOK", "24", "5", "7"], "is in NOK"),
    ],
)
def test_money_that_could_be_misread_stops_at_its_line(tmp_path, name, amounts, cause):
    ran = run(tmp_path, rows(amount=amounts), "--amount", "amount", name=name)
    assert (ran.status, ran.out) == (1, "")
    assert f"line {3 if name == 'a.csv' else 2}: " in ran.err and cause in ran.err


def test_a_weight_that_could_be_thousands_stops_too(tmp_path):
    ran = run(tmp_path, rows(weight=["80", "1.250", "2.400", "5", "7"]), "--weight", "weight")
    assert ran.status == 1 and "line 3: 1.250 in column 'weight' could be 1250 or 1.25" in ran.err


def test_both_ways_to_write_an_ambiguous_amount_work(tmp_path):
    ran = run(tmp_path, rows(amount=["1250", "1.2500", "80", "5", "7"]), "--amount", "amount")
    assert ran.result["amount_confusion"]["tp"] == 1251.25


@pytest.mark.parametrize(
    "bad", ["-80", "(80.00)", "-$80", "80-", "n/a", "1.2k", "3 MIO", "5%", "inf"]
)
def test_an_unusable_amount_costs_only_the_amount(tmp_path, bad):
    ran = run(tmp_path, rows(amount=[1250, bad, 2400, 10, 20]), "--amount", "amount")
    assert ran.result["recall"] == metrics.recall_score(FRAUD, BLOCKED)
    expected = metrics.recall_score(FRAUD, BLOCKED, sample_weight=[1250, 0, 2400, 10, 20])
    assert ran.result["amount_recall"] == pytest.approx(expected)
    assert "ignored in 1 event, at" in ran.err and "line 3" in ran.err


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "rule"])
def test_a_rules_decision_counts_without_a_score(tmp_path, missing):
    ran = run(tmp_path, rows(score=[missing, 0.9, 0.2, 0.7, 0.6]), "--score", "score")
    assert ran.result["recall"] == metrics.recall_score(FRAUD, BLOCKED)
    assert ran.result["roc_auc"] == metrics.roc_auc_score(FRAUD[1:], [0.9, 0.2, 0.7, 0.6])
    assert "ignored in 1 event" in ran.err


@pytest.mark.parametrize(
    ("second", "status", "words"), [("-5", 0, "ignored in 1 event, at"), ("$5", 1, "is in USD")]
)
def test_import_says_the_same_of_amounts(tmp_path, second, status, words):
    stream = {"topic": "t", "id": "value.id", "time": "value.at", "label": "value.fraud"}
    stream |= {"decision": "value.fraud", "amount": "value.amount"}
    config = {"state_dir": str(tmp_path / "state"), "evaluations": {"e": {"predictions": stream}}}
    events = rows(amount=["€1", second, "€3", "€4", "€5"], id=range(5), at=[time.time() - 60] * 5)
    files = write(tmp_path / "c.yaml", json.dumps(config)), write(tmp_path / "a.jsonl", events)
    ran = streameval("import", "--config", files[0], f"t={files[1]}")
    assert ran.status == status and words in ran.err and "line 2" in ran.err


def test_the_service_counts_and_logs_what_it_ignores_or_doubts(caplog):
    events = rows(
        amount=["€5", "-1", "$3", "€4", "€2"],
        score=[None, 0.9, 0.2, 7, 0.6],
        size=[1, 2, 3, "big", 5],
    )
    events[4]["action"] = "block."
    paths = {"label": "value.fraud", "decision": "value.action", "score": "value.score"}
    paths |= {"amount": "value.amount", "segments": {"size": "bucket(value.size, `[3]`)"}}
    with caplog.at_level(logging.WARNING):
        scrape = scrape_of(events, labels=None, predictions=paths, flagged="block", windows=["all"])
    assert scrape.confusion("decision") == (2, 0, 2, 1)
    assert scrape.value("amount_recall") == 5 / 9
    ignored = [
        scrape.value("ignored_values_total", field=f) for f in ("amount", "score", "segments.size")
    ]
    assert ignored == [2, 2, 1]
    assert "is in USD" in caplog.text and "'block.', which looks like 'block'" in caplog.text


@pytest.mark.parametrize(
    "value", ["block.", "blocked", "'block'", "blok", "Block (manual)", "blöck"]
)
def test_a_near_miss_is_named_and_its_cure_works(tmp_path, value):
    events = rows()
    events[0]["action"] = value
    assert f"has {value.lower()!r}, which looks like 'block'" in run(tmp_path, events).err
    ran = run(tmp_path, events, "--flagged", value)
    assert (ran.result["recall"], ran.err) == (metrics.recall_score(FRAUD, BLOCKED), "")


@pytest.mark.parametrize(
    ("positive", "other", "is_near"),
    [
        *[
            ("fraud", "fraud!", True),
            ("fraud", "fruad", True),
            ("1", "true", True),
            ("1", "01", True),
        ],
        *[("fraud", "not fraud", False), ("1", "-1", False), ("1", "10", False)],
        *[("label_1", "label_0", False), ("valid", "invalid", False), ("spam", "ham", False)],
    ],
)
def test_near_misses_among_labels(tmp_path, positive, other, is_near):
    ran = evaluate(tmp_path, f"score,label\n0.9,{positive}\n0.1,{other}\n", "--positive", positive)
    assert ("which looks like" in ran.err) == is_near


def test_a_reversed_score_is_noted_on_stderr_and_in_the_saved_report(tmp_path):
    table = "score,label\n" + "".join(f"{n / 40},{int(n < 20)}\n" for n in range(40))
    ran = evaluate(tmp_path, table, "--html", tmp_path / "report.html")
    for text in (ran.err, (tmp_path / "report.html").read_text()):
        assert "is it the score of the other class, or is --positive the wrong way" in text
    assert not evaluate(tmp_path, table, "--positive", "0").err
