import json
import math
import random

import pytest

from tests.replay.commands import cells, replay, streameval, write
from tests.support.evaluating import START
from tests.support.rivals import BY_MODEL, rivals, together


def table(rows, **recalls):
    """A score column for each model, which flags 10% of the negatives."""
    chance = random.Random(0)
    cases = [(chance.randrange(2), chance.random()) for _ in range(rows)]
    return [
        {"label": label, "at": START + n}
        | {m: 0.5 + ((r if label else 0.1) - hardness) / 2 for m, r in recalls.items()}
        for n, (label, hardness) in enumerate(cases)
    ]


def evaluate(folder, rows, columns, *options):
    scores = [word for column in columns for word in ("--score", column)]
    file = write(folder / "scores.jsonl", rows)
    return streameval("evaluate", file, "--label", "label", *scores, *options)


@pytest.mark.parametrize("options", [[], ["--time", "at"]])
def test_each_score_column_is_a_model_and_the_first_is_the_baseline(tmp_path, options):
    names = ["z old", "it's `new`", "a@2"]
    rows = table(3000, **dict(zip(names, (0.8, 0.9, 0.6), strict=True)))
    found = evaluate(tmp_path, rows, names, "--format", "json", *options).evaluation
    for result in found["results"]:
        alone = evaluate(tmp_path, rows, [result["model"]], "--format", "json")
        assert cells(result) == alone.counts
        assert alone.evaluation["comparisons"] == []
    verdicts = {c["model"]: (c["baseline_model"], c["verdict"]) for c in found["comparisons"]}
    assert verdicts == {names[1]: (names[0], "better"), names[2]: (names[0], "worse")}
    assert {(c["paired"], c["outcomes"]["baseline"]) for c in found["comparisons"]} == {
        (True, 3000)
    }


def test_the_terminal_and_the_saved_page_give_the_verdict(tmp_path):
    page = tmp_path / "report.html"
    ran = evaluate(tmp_path, table(3000, old=0.8, new=0.9), ["old", "new"], "--html", page)
    assert "== new against old: better ==" in ran.out
    assert "new is better than old: its recall is at least" in ran.out
    assert "new is better than old" in page.read_text()


def timid(rows):
    """Adds a model that ranks as `new` does, and flags only the surest cases at 0.5."""
    return [row | {"timid": row["new"] * 0.8} for row in rows]


@pytest.mark.parametrize(
    ("options", "headline", "assumed"),
    [
        ([], "A trade-off", "Both are judged at an assumed threshold of 0.5."),
        (["--model-threshold", "old=0.5"], "A trade-off", "timid is judged at an assumed"),
        (["--threshold", "0.5", "--metric", "recall"], "Worse at this threshold", None),
    ],
)
def test_a_better_ranking_at_a_poor_threshold_is_no_bare_worse(
    tmp_path, options, headline, assumed
):
    rows = timid(table(3000, old=0.8, new=0.9))
    ran = evaluate(tmp_path, rows, ["old", "timid"], "--format", "json", "--gate", *options)
    (found,) = json.loads(ran.out)["evaluations"][0]["comparisons"]
    summary, same = found["summary"], found["same_volume"]
    assert (found["verdict"], found["headline"], ran.status) == ("worse", headline, 3)
    assert ("trade-off, since its precision" in summary) == (headline == "A trade-off")
    assert assumed in summary if assumed else "assumed" not in summary
    assert same["recall"] > same["baseline_recall"]
    assert f"recall is {same['recall']:.1%} against {same['baseline_recall']:.1%}." in ran.err


def test_tied_scores_give_no_result_at_equal_volume(tmp_path):
    rows = [row | {"rule": int(row["new"] > 0.7)} for row in table(3000, old=0.8, new=0.9)]
    (found,) = evaluate(tmp_path, rows, ["old", "rule"], "--format", "json").evaluation[
        "comparisons"
    ]
    assert "No threshold makes rule flag" in found["summary"]


def test_the_terminal_ends_with_one_table_of_three_models(tmp_path):
    rows = timid(table(3000, old=0.8, new=0.9, bad=0.6))
    out = evaluate(tmp_path, rows, ["old", "timid", "bad"]).out
    lines = [line.split() for line in out.partition("== all models against old ==")[2].splitlines()]
    assert [line[:2] for line in lines[-3:]] == [
        ["old", "baseline"],
        ["bad", "worse"],
        ["timid", "a"],
    ]
    assert "all models" not in evaluate(tmp_path, rows, ["old", "bad"]).out


def test_a_row_is_rejected_once_and_counts_for_the_columns_that_it_has(tmp_path):
    rows = table(100, old=0.8, new=0.8)
    rows[0]["label"], rows[1]["new"], rows[2]["new"], rows[3]["old"] = "maybe", None, "x", None
    found = evaluate(tmp_path, rows, ["old", "new"], "--format", "json").evaluation
    rejected = {"bad_label": 1, "bad_score": 1, "missing_field": 2}
    assert found["streams"]["predictions"]["rejected"] == rejected
    assert {r["model"]: sum(cells(r)) for r in found["results"]} == {"old": 98, "new": 97}
    assert found["comparisons"][0]["outcomes"]["candidate"] == 96


def test_probabilities_beside_logits_are_each_judged_on_their_own_scale(tmp_path):
    rows = [r | {"logit": math.log(r["old"] / (1 - r["old"]))} for r in table(900, old=0.8)]
    ran = evaluate(tmp_path, rows, ["old", "logit"], "--format", "json")
    logit, old = ran.evaluation["results"]
    assert (old["threshold"], logit["threshold"], cells(old)) == (0.5, 0, cells(logit))
    assert "the threshold 0 is a guess, as is 0.5 for 'old'" in ran.err

    for option in ("--model-threshold=old=0.6", "--threshold=0.6"):
        ran = evaluate(tmp_path, rows, ["old", "logit"], "--format", "json", option)
        assert ran.evaluation["results"][1]["threshold"] == 0.6
        assert "0.5 for" not in ran.err


def test_a_column_with_no_score_does_not_pass_the_gate_beside_a_good_one(tmp_path):
    rows = [row | {"broken": "NA"} for row in table(3000, old=0.8, new=0.9)]
    ran = evaluate(tmp_path, rows, ["old", "new", "broken"], "--gate")
    assert (ran.status, "the column broken has no score" in ran.err) == (4, True), ran.err


def test_labels_for_little_but_the_flagged_give_no_verdict(tmp_path):
    predictions, labels = rivals(3000, {"a": 0.8, "b": 0.95})
    flagged = {p["id"] for p in predictions if p["model"] == "a" and p["score"] > 0.5}
    reviewed = [label for label in labels if label["id"] in flagged or label["id"] % 5 == 0]
    streams = {"predictions": {"topic": "p", **BY_MODEL}, "labels": {"topic": "l"}}
    ran = replay(tmp_path, streams | {"shadow": ["b"]}, p=predictions, l=reviewed)
    (found,) = ran.evaluation["comparisons"]
    assert (found["verdict"], "label_coverage_biased" in found["reason"]) == ("undecided", True)


def test_a_decision_belongs_to_the_first_column(tmp_path):
    rows = [row | {"did": row["label"]} for row in table(900, old=0.8, new=0.8)]
    ran = evaluate(tmp_path, rows, ["old", "new"], "--decision", "did", "--format", "json")
    (found,) = ran.evaluation["comparisons"]
    assert (found["recall"]["baseline"], found["verdict"]) == (1, "worse")


@pytest.mark.parametrize(
    ("rows", "recall", "options", "status"),
    [
        (3000, 0.9, [], 0),
        (3000, 0.6, [], 3),
        (20, 0.8, [], 4),
        (3000, 0.6, ["--margin", "0.3"], 0),
        (3000, 0.6, ["--baseline", "new"], 0),
        (3000, 0.8, ["--model-threshold", "new=0.55"], 3),
        (3000, 0.8, ["--model-threshold", "new=0.55", "--metric", "precision"], 0),
    ],
)
def test_the_gate(tmp_path, rows, recall, options, status):
    rows = table(rows, old=0.8, new=recall)
    ran = evaluate(tmp_path, rows, ["old", "new"], "--gate", *options)
    assert ran.status == status
    assert {0: "gate passed", 3: "gate failed: new is", 4: "gate undecided"}[status] in ran.err
    assert evaluate(tmp_path, rows, ["old", "new"], *options).status == 0


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"shadow": ["b"]}, 0, "gate passed"),
        ({"compare": {"baseline": "b"}}, 3, "a is worse than b"),
        ({"compare": {"baseline": "c"}}, 4, "there is no baseline c"),
        ({"shadow": ["c"]}, 4, "the shadow c has no predictions"),
        ({"shadow": ["B"], "compare": {"baseline": "b"}}, 3, "'B' is a shadow, but has no"),
        ({"threshold": {"B": 0.6}}, 0, "'B' has its own threshold, but has no predictions"),
    ],
)
def test_the_gate_of_a_replay(tmp_path, settings, status, words):
    evaluation = {"predictions": {"topic": "p", **BY_MODEL}, "labels": {"topic": "l"}} | settings
    config = write(tmp_path / "c.yaml", json.dumps({"evaluations": {"fraud": evaluation}}))
    streams = zip("pl", rivals(3000, {"a": 0.8, "b": 0.9}), strict=True)
    files = [f"{topic}={write(tmp_path / f'{topic}.jsonl', events)}" for topic, events in streams]
    ran = streameval("replay", "--config", config, "--gate", *files)
    assert (ran.status, words in ran.err) == (status, True), ran.err


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        (["old", "old"], [], "one column twice"),
        (["old", "nwe"], [], "nwe"),
        (["old", "new"], ["--model", "at"], "not both"),
        (["old"], ["--margin", "0.02"], "need several --score"),
        (["old", "new"], ["--margin", "2"], "--margin"),
        (["old", "new"], ["--baseline", "other"], "not one of the compared columns"),
        (["old", "new"], ["--model-threshold", "0.6"], "as in challenger=0.6"),
        (["old", "new"], ["--model-threshold", "new=60"], "--model-threshold new=60 is outside"),
        (["old"], ["--model", "label", "--baseline", "7"], "the baseline '7'"),
    ],
)
def test_bad_options(tmp_path, columns, options, words):
    ran = evaluate(tmp_path, table(9, old=1, new=1), columns, *options)
    assert (ran.status, words in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(
    ("rows", "options", "status", "words"),
    [
        (3000, ["--min-recall", "0.7"], 0, "gate passed"),
        (3000, ["--min-recall", "0.9"], 3, "below the floor of 90%"),
        (3000, ["--min-recall", "0.9", "--time", "at"], 3, "below the floor of 90%"),
        (20, ["--min-recall", "0.7"], 4, "min_recall of evaluate has too few outcomes"),
        (3000, ["--time", "at"], 0, "gate passed"),
    ],
)
def test_the_gate_on_checks(tmp_path, rows, options, status, words):
    ran = evaluate(tmp_path, table(rows, old=0.8), ["old"], "--gate", *options)
    assert (ran.status, words in ran.err) == (status, True), ran.err


@pytest.mark.parametrize("partial", ["old", "new"])
def test_equal_volume_is_of_the_rows_that_both_scored(tmp_path, partial):
    rows = table(4000, old=0.8, new=0.9)
    # One model is only asked about a third of the rows, among which positives are common.
    asked = [row for n, row in enumerate(rows) if n % (2 if row["label"] else 8) == 0]
    others = [row | {partial: None} for n, row in enumerate(rows) if n % (2 if row["label"] else 8)]
    (expected,), (found,) = (
        evaluate(tmp_path, given, ["old", "new"], "--format", "json").evaluation["comparisons"]
        for given in (asked, asked + others)
    )
    same, positives = found["same_volume"], [row for row in asked if row["label"]]
    assert (found["paired"], same) == (True, expected["same_volume"])
    assert same["flagged_ratio"] == sum(row["old"] > 0.5 for row in asked) / len(asked)
    caught = sum(row["new"] > same["threshold"] for row in positives)
    assert same["recall"] == caught / len(positives)


def test_columns_are_paired_though_they_share_few_rows_and_flag_nothing(tmp_path):
    rows = table(1000, old=0.8, new=0.8)
    rows[:400] = [row | {"old": None} for row in rows[:400]]
    rows[600:] = [row | {"new": None} for row in rows[600:]]
    options = "--threshold", "1", "--time", "at", "--format", "json"
    (found,) = evaluate(tmp_path, rows, ["old", "new"], *options).evaluation["comparisons"]
    assert (found["paired"], found["outcomes"]["candidate"]) == (True, 200)
    assert (found["verdict"], found["same_volume"]) == ("undecided", None)


@pytest.mark.parametrize(("last", "candidates"), [("m@2", []), ("m@1", ["2"])])
def test_a_replay_leaves_out_a_replaced_version_but_judges_one_that_was_rolled_back(
    tmp_path, last, candidates
):
    stream = together(
        rivals(100, {"m@1": 0.8}),
        rivals(2000, {"m@1": 0.8, "m@2": 0.6}, start=200, first_id=100),
        rivals(100, {last: 0.8}, start=900, first_id=3000),
    )
    timed = {"time": "value.at", "time_unit": "s"}
    streams = {"predictions": {"topic": "p"} | BY_MODEL | timed, "labels": {"topic": "l"} | timed}
    found = replay(tmp_path, streams, p=stream[0], l=stream[1]).evaluation["comparisons"]
    assert [each["model_version"] for each in found] == candidates
