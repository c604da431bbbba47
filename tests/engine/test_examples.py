"""Examples: which errors are shown, and when their ids are gone."""

import csv
import io
import logging
import re

import numpy as np
import pytest

from streameval.errors import ConfigError
from streameval.flink.job import job_sql
from streameval.serving.page.examples import answer_examples
from streameval.serving.page.selection import NoSuchViewError
from streameval.serving.rendering import render
from streameval.state import erasure
from tests.support.evaluating import NAME, START, config_of, report_of

SHOPS = {"segments": {"shop": "value.shop"}}


def ids(report, **query):
    return [example["id"] for example in answer_examples([report], query)["examples"]]


def case(name, score, label, at=0, **fields):
    return {"id": name, "score": score, "at": at, **fields}, {"id": name, "label": label, "at": at}


def feed(engine, *cases):
    return engine.feed(*zip(*cases, strict=True))


def on_disk(engine):
    return b"".join(path.read_bytes() for path in engine.folder.iterdir())


@pytest.mark.parametrize("missing_label", ["ignore", "negative"])
def test_they_are_the_newest_errors_in_any_order_and_across_kills(engine_with, missing_label):
    rng, wait, shown = np.random.default_rng(5), 100, 4
    engine = engine_with(
        examples=shown, predictions=SHOPS, label_wait="100s", missing_label=missing_label
    )
    predictions, labels, errors = [], [], []
    for n in range(600):
        shop, flagged = "rare" if n % 40 == 0 else "usual", bool(rng.random() < 0.5)
        predictions.append({"id": f"p{n}", "score": int(flagged), "shop": shop, "at": n})
        said = (rng.random(rng.integers(3)) < 0.5).tolist()
        labels += [{"id": f"p{n}", "label": s, "at": n + 1 + k / 4} for k, s in enumerate(said)]
        if missing_label == "ignore" and said and said[-1] != flagged:
            errors.append((n + 1, "fp" if flagged else "fn", shop, f"p{n}"))
        elif missing_label == "negative" and (said[-1:] == [True]) != flagged:
            time = n + wait if flagged else n + 1 + said.index(True) / 4
            errors.append((time, "fp" if flagged else "fn", shop, f"p{n}"))
    for start in range(0, 650, 50):
        for stream in rng.permutation(2):
            due = [e for e in (predictions, labels)[stream] if start <= e["at"] < start + 50]
            due = [due[index] for index in rng.permutation(len(due))]
            engine.feed(*([due, ()], [(), due])[stream])
        engine.advance(start + 49).commit()
        if start % 200 == 0:
            engine.restart()
    report = engine.report()
    for cell in ("fn", "fp"):
        for shop in (None, "rare", "usual"):
            own = [e for e in errors if e[1] == cell and shop in (None, e[2]) and e[0] <= 649]
            query = {"segment": "shop", "segment_value": shop} if shop else {}
            assert ids(report, cell=cell, **query) == [e[3] for e in sorted(own)[::-1][:shown]]
    assert len(report.examples) <= 3 * shown * 4


def test_a_correction_takes_one_away_and_the_next_takes_its_place(engine_with):
    engine = engine_with(examples=2)
    feed(engine, *(case(f"p{n}", 0.1, 1, at=n) for n in range(9))).advance(10)
    assert ids(engine.report()) == ["p8", "p7"]
    engine.feed(labels=[{"id": "p8", "label": 0, "at": 11}]).advance(11)
    assert ids(engine.report()) == ["p7", "p6"]


def test_a_false_positive_with_no_label_appears_when_its_wait_is_over(engine_with):
    engine = engine_with(examples=5, missing_label="negative", label_wait="1h", windows=["5m"])
    engine.feed([{"id": "quiet", "score": 0.9}, {"id": "caught", "score": 0.9}])
    engine.feed([{"id": "missed", "score": 0.1}], [{"id": "missed", "label": 1, "at": 5}])
    report = engine.advance(10).commit().restart().report()
    assert (ids(report, cell="fn"), ids(report, cell="fp")) == (["missed"], [])
    report = engine.feed(labels=[{"id": "caught", "label": 1, "at": 60}]).advance(3610).report()
    assert (ids(report, cell="fn"), ids(report, cell="fp")) == (["missed"], ["quiet"])
    assert not engine.advance(4000).report().examples


def test_they_are_saved_only_with_the_counts(engine_with):
    engine = engine_with(examples=5, predictions={"decision": "value.score"})
    feed(engine, case("saved", 0, 1)).advance(1).commit()
    feed(engine, case("lost", 0, 1, at=2)).advance(3).restart()
    assert ids(engine.report()) == ["saved"]


def test_ids_leave_each_window_and_then_the_disk(engine_with):
    engine = engine_with(examples=5, windows=["5m", "1h"])
    feed(engine, case("private-id", 0.1, 1, at=1)).advance(600).commit()
    assert (ids(engine.report(), window="5m"), ids(engine.report())) == ([], ["private-id"])
    assert b"private-id" in on_disk(engine)
    engine.advance(3700).commit().restart()
    assert b"private-id" not in on_disk(engine)


@pytest.mark.parametrize("edit", [{"examples": 0}, {"threshold": 0.05}])
def test_an_edit_drops_the_ids_from_the_disk(engine_with, edit):
    engine = engine_with(examples=5)
    feed(engine, case("private-id", 0.1, 1)).advance(1).commit()
    assert not ids(engine.restart(**edit).commit().report())
    assert b"private-id" not in on_disk(engine)


def test_ids_are_kept_nowhere_else(engine_with, caplog):
    caplog.set_level(logging.DEBUG)
    kept, plain = engine_with(examples=5), engine_with()
    for engine in (kept, plain):
        feed(engine, case("private-id", 0.1, 1)).advance(1).commit()
    assert render([kept.report()]) == render([plain.report()])
    assert "private-id" not in caplog.text
    assert b"private-id" not in on_disk(plain)


def test_a_cell_that_looks_like_a_formula_stays_text():
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", 'a,"b"\nc', "é\ud800"]
    cases = [case(name, -0.5, 1, at=-n, shop="=A1") for n, name in enumerate(names)]
    report = report_of(
        *zip(*cases, strict=True), examples=9, predictions=SHOPS, score_range=[-1, 1]
    )
    body = answer_examples([report], {"format": "csv"}).body.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(body, newline="")))
    assert [row["id"] for row in rows] == [*(f"'{n}" for n in names[:5]), names[5], "é\\ud800"]
    assert {(row["score"], row["segments.shop"]) for row in rows} == {("-0.5", "'=A1")}
    assert rows[0]["time"] == "2026-01-05T00:00:00Z"


def test_an_example_has_its_whole_id_and_what_is_known_of_it():
    prediction = {"a": "x", "b": 7, "score": 0.25, "shop": "s", "at": 1}
    paths = {"id": ["value.a", "value.b"]}
    label = {"a": "x", "b": 7, "label": 1, "at": 3}
    report = report_of([prediction], [label], examples=1, predictions=SHOPS | paths, labels=paths)
    assert answer_examples([report], {"cell": "fn"})["examples"] == [
        {
            "id": "x:7",
            "score": 0.25,
            "time": START + 3,
            "prediction_time": START + 1,
            "segments": {"shop": "s"},
        }
    ]


def test_the_cases_that_only_another_model_got_right():
    scores = {"only-b": (0.1, 0.9), "only-a": (0.9, 0.1)} | dict.fromkeys("cdefghij", (0.1, 0.1))
    predictions = [
        {"id": name, "model": model, "score": score, "at": at}
        for at, (name, both) in enumerate(scores.items())
        for model, score in zip("ab", both, strict=True)
    ]
    labels = [{"id": name, "label": 1} for name in scores]
    report = report_of(predictions, labels, examples=1, predictions={"model": "value.model"})
    assert (ids(report, model="a"), ids(report, model="a", right_by="b")) == (["j"], ["only-b"])


def test_the_cases_of_one_confusion():
    pairs = [("cat", "dog"), ("cat", "owl"), ("dog", "cat"), ("cat", "cat")]
    cases = [case(f"{a} as {p}", p, a, at=n) for n, (a, p) in enumerate(pairs)]
    report = report_of(
        *zip(*cases, strict=True),
        task="multiclass",
        examples=5,
        predictions={"decision": "value.score"},
    )
    assert ids(report, actual="Cat", predicted="dog") == ["cat as dog"]
    assert ids(report, cell="fn", **{"class": "cat"}) == ["cat as owl", "cat as dog"]
    assert ids(report, cell="fp", **{"class": "cat"}) == ["dog as cat"]


@pytest.mark.parametrize(
    "query",
    [
        {"cell": "tp"},
        {"format": "xml"},
        {"segment": "shop"},
        {"segment": "x", "segment_value": "a"},
    ],
)
def test_a_query_that_names_nothing_is_refused(query):
    report = report_of(*zip(case(1, 0.1, 1, shop="a")), examples=1, predictions=SHOPS)
    with pytest.raises(NoSuchViewError):
        ids(report, **query)


def test_the_key_is_refused_where_there_are_no_ids():
    with pytest.raises(ConfigError, match=r"`predictions\.id`"):
        config_of(examples=5, labels=None, predictions={"label": "value.label"})
    with pytest.raises(ConfigError, match="examples"):
        job_sql(config_of(examples=5), NAME, 0)


def test_no_deleted_id_stays_in_any_file_of_a_busy_state(engine_with, monkeypatch):
    monkeypatch.setattr(erasure, "ERASE_WITHIN_S", 0)
    monkeypatch.setattr(erasure, "_REWRITING_SHARE", float("inf"))
    engine, rng = (
        engine_with(examples=300, windows=["5m"], predictions=SHOPS),
        np.random.default_rng(1),
    )
    for start in range(0, 900, 30):
        ids = [f"secret-{start}-{n}-{'x' * rng.integers(40)}." for n in range(300)]
        ats = (start + 30 * rng.random(len(ids))).tolist()
        engine.feed(
            [
                {"id": id, "score": 0, "shop": f"s{hash(at) % 5}", "at": at}
                for id, at in zip(ids, ats, strict=True)
            ],
            [{"id": id, "label": 1, "at": at} for id, at in zip(ids, ats, strict=True)],
        )
        mended = [{"id": id, "label": 0, "at": start + 30} for id in ids[::3]]
        engine.commit().feed(labels=mended).advance(start + 30).commit()
        kept = {example.id.encode() for example in engine.report().examples.values()}
        assert set(re.findall(rb"secret-\d+-\d+-x*\.", on_disk(engine))) == kept
