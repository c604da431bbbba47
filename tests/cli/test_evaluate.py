import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from tests.replay.commands import cells, evaluate, streameval, write
from tests.support.programs import require

SCREEN = "score,label\n" + "0.9,1\n" * 10 + "0.8,0\n" * 22 + "0.3,1\n" * 8 + "0.1,0\n" * 60
COMMAND = [
    Path(sys.executable).with_name("streameval"),
    "evaluate",
    "--score=score",
    "--label=label",
]


def test_the_table_shows_the_matrix_the_thresholds_and_the_best_ones(tmp_path):
    ran = evaluate(tmp_path, SCREEN, output="table")
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert (ran.status, ran.err) == (0, "")
    assert {
        "evaluate: 100 rows",
        "score > 0.5 predicted positive predicted negative",
        "actually positive 10 TP 8 FN",
        "actually negative 22 FP 60 TN",
        "F2 0.4808",
        "0.5 * 10 22 8 60 0.3125 0.5556 0.4000",
        "0.9 0 0 18 82 - 0.0000 0.0000",
        "F1 0.8 1.0000 0.5556",
        "ROC AUC 0.8808",
    } <= set(lines)
    assert max(map(len, ran.out.splitlines())) <= 80


def test_weighted_and_sliced_results_equal_scikit_learn(tmp_path):
    chance = np.random.default_rng(2)
    scores, weights = chance.random(500), chance.integers(1, 40, 500) / 4
    labels, shops = chance.random(500) < scores, chance.choice(["01", ""], 500)
    rows = [",".join(map(str, row)) for row in zip(scores, labels, weights, shops, strict=True)]
    content = "\n".join(["score,label,w,shop", *rows])

    result = evaluate(tmp_path, content, "--weight", "w", "--segment", "shop").result

    def truth(rows):
        matrix = metrics.confusion_matrix(
            labels[rows], scores[rows] > 0.5, sample_weight=weights[rows]
        )
        return tuple(matrix.ravel()[[3, 1, 2, 0]])

    assert cells(result) == truth(slice(None))
    assert cells(result["segments"]["shop"]["01"]) == truth(shops == "01")
    assert cells(result["segments"]["shop"]["__missing__"]) == truth(shops == "")
    assert result["log_loss"] == pytest.approx(
        metrics.log_loss(labels, scores, sample_weight=weights)
    )


def test_given_thresholds_replace_the_defaults_and_the_first_is_in_production(tmp_path):
    options = ["--threshold", 0.8, "--threshold", 0.12345, "--positive-when", ">="]
    ran = evaluate(tmp_path, SCREEN, *options)
    assert [row["threshold"] for row in ran.result["thresholds"]] == [0.12345, 0.8]
    assert (ran.result["threshold"], ran.counts) == (0.8, (10, 22, 8, 60))


def test_an_undefined_ratio_is_null_in_json(tmp_path):
    result = evaluate(tmp_path, "score,label\n0.1,0\n").result
    assert [result[key] for key in ("precision", "recall", "roc_auc")] == [None] * 3
    assert result["best_thresholds"]["f1"]["threshold"] is None


@pytest.mark.parametrize(
    ("options", "counts", "note"),
    [
        ([], None, "the labels include 'eggs', 'ham', 'spam'; class them with --positive"),
        (["--positive=Spam"], (1, 1, 0, 1), "every other label is negative: 'eggs', 'ham'"),
        (["--positive=spam", "--negative=ham"], (1, 0, 0, 1), "1 row as bad_label at line 4"),
        (["--positive=spma"], (0, 2, 0, 1), "no label is 'spma'"),
    ],
)
def test_labels_that_the_options_do_not_expect_are_shown(tmp_path, options, counts, note):
    ran = evaluate(tmp_path, "score,label\n0.9,spam\n0.1,ham\n0.7,eggs\n", *options)
    assert ran.counts == counts if counts else ran.status == 1
    assert note in ran.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", 50], "--threshold 50 is outside --score-range [0, 1]"),
        (["--threshold", "nan"], "--threshold must be a number"),
        (["--positive", 1, "--negative", 1], "'1' is in both --positive and --negative"),
        (["--min-recall", 90], "--min-recall: should be less than or equal to 1"),
        (["--cost-fp", 1], "--cost-fn: required"),
        (["--window", "7d"], "need --time"),
        (["--time", "score", "--window", "soon"], "--window: 'soon' is not a duration"),
        (["--score-range", 1, 0], "the lowest score, then the highest"),
        (["--segment", ""], "cannot be empty"),
        (["--html", "{folder}/absent/page.html"], "a folder that exists"),
        (["--html", "{folder}/scores.csv"], "would overwrite an input"),
    ],
)
def test_wrong_usage_exits_2(tmp_path, options, message):
    ran = evaluate(tmp_path, SCREEN, *(str(option).format(folder=tmp_path) for option in options))
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_segment_values_that_look_alike_are_pointed_out(tmp_path):
    content = "score,label,shop\n0.9,1,Lyon\n0.9,1,LYON\n0.9,1,Nice\n"
    ran = evaluate(tmp_path, content, "--segment", "shop")
    assert list(ran.result["segments"]["shop"]) == ["LYON", "Lyon", "Nice"]
    assert "values of 'shop' look alike, but are counted apart: 'LYON', 'Lyon'\n" in ran.err

    curled = "score,label,shop\n0.9,1,L'Isle\n0.9,1,L\u2019Isle\n"
    assert "look alike" in evaluate(tmp_path, curled, "--segment", "shop").err


def test_a_missing_file_exits_2(tmp_path):
    ran = streameval("evaluate", tmp_path / "absent.csv", "--score=a", "--label=b")
    assert (ran.status, "absent.csv: No such file" in ran.err) == (2, True)


def test_names_stay_text_in_every_output(tmp_path):
    name = "[red]</script>\x1b[2J:smile:"
    content = f"score,label,{name}\n0.9,1,{name}\nx,1,a\n"
    page = tmp_path / "page.html"
    options = ["--segment", name, "--html", page]
    ran = evaluate(tmp_path, content, *options, name="[b]\x1b[2J.csv", output="table")
    assert ran.out.count("[red]</script>?[2J:smile:") == 2
    assert r"[b]\x1b[2J.csv: rejected" in ran.err
    assert "\x1b" not in ran.out + ran.err
    assert r"[red]\u003c/script>" in page.read_text(encoding="utf-8")


def test_prometheus_output_passes_promtool(tmp_path):
    out = evaluate(tmp_path, SCREEN, output="prometheus").out
    (line,) = [s for s in out.splitlines() if s.startswith("streameval_accuracy{")]
    assert line.endswith(" 0.7")
    subprocess.run([require("promtool"), "check", "metrics"], input=out, text=True, check=True)


def test_a_pipe_is_read_and_a_terminal_gets_a_progress_bar(tmp_path):
    content = ("score,label\n" + "2.5,1\n" * 60_000).encode()
    piped = subprocess.run([*COMMAND, "-", "--threshold=1"], input=content, capture_output=True)
    assert (b"60,000 TP" in piped.stdout, piped.stderr) == (True, b"")

    screen, terminal = pty.openpty()
    command = [*COMMAND, write(tmp_path / "a.csv", content), "--threshold=1"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "300"}
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as ran:
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while data := reader.read(4096):
                shown += data
        assert ran.stdout.read() == piped.stdout
    assert b"Reading" in shown and b"100%" in shown


def test_targets_and_costs_get_their_best_thresholds(tmp_path):
    options = ["--min-recall", 0.9, "--min-precision", 0.9, "--cost-fp", 1, "--cost-fn", 10]
    best = evaluate(tmp_path, SCREEN, *options).result["best_thresholds"]
    thresholds = [best[name]["threshold"] for name in ("min_recall", "min_precision", "cost")]
    assert thresholds == [0.1, 0.8, 0.1]


def test_times_and_models_give_a_result_for_each_version_and_window(tmp_path):
    content = "score,label,day,m,v\n0.9,1,20500,a,1\n0.9,0,20510,a,1\n0.1,1,20510,a,2\n"
    options = ["--time=day", "--time-unit=d", "--window=7d", "--model=m", "--model-version=v"]
    evaluation = evaluate(tmp_path, content, *options).evaluation
    assert evaluation["time"] == "2026-02-26T00:00:00Z"
    assert [(r["model_version"], r["window"], cells(r)) for r in evaluation["results"]] == [
        *(("1", "7d", (0, 1, 0, 0)), ("1", "all", (1, 1, 0, 0))),
        *(("2", "7d", (0, 0, 1, 0)), ("2", "all", (0, 0, 1, 0))),
    ]


def test_scores_that_rounding_took_past_one_are_still_probabilities(tmp_path):
    ran = evaluate(tmp_path, "score,label\n1.00001,1\n0.9,0\n-0.00001,0\n")
    assert (ran.evaluation["score_range"], ran.counts, ran.err) == ([0, 1], (1, 1, 0, 1), "")
    assert ran.result["log_loss"] == pytest.approx(-np.log(0.1) / 3)


def test_missing_labels_are_not_negatives(tmp_path):
    content = '"","score","label"\n"1",0.9,"fraud"\n"2",0.8,NA\n"3",0.7,NULL\n"4",0.2,"ok"\n'
    ran = evaluate(tmp_path, content, "--positive", "fraud")
    assert ran.counts == (1, 0, 0, 1)
    (note,) = ran.err.splitlines()
    assert "2 rows as bad_label, first at line 3: label (value.label) is a word for a mis" in note


@pytest.mark.parametrize(
    ("content", "name", "column"),
    [
        ('p,label\n"[0.1,0.9]",1.0\n', "a.csv", "p[1]"),
        ('p,p[1],label\n"[0.9,0.1]",0.9,1\n', "a.csv", "p[1]"),
        ("p.fraud,label\n0.9,1\n", "a.csv", "p.fraud"),
        ([{"P": {"values": [0.1, 0.9]}, "label": 1}], "a.jsonl", "p.values[-1]"),
    ],
)
def test_an_option_can_look_into_a_column(tmp_path, content, name, column):
    file = write(tmp_path / name, content)
    ran = streameval("evaluate", file, "--score", column, "--label=label", "--format=json")
    assert ran.counts == (1, 0, 0, 0)


def test_a_recall_that_needs_the_scores_of_zero_is_met_by_flagging_every_case(tmp_path):
    table = "score,label\n" + "0,1\n0,0\n0.9,1\n0.2,0\n" * 10
    ran = evaluate(tmp_path, table, "--min-recall=0.98", output="table")
    assert "Flagging every case meets a recall of 98%" in ran.out.splitlines()[2]
