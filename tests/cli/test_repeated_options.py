"""The command line drops nothing."""

import pytest

from tests.replay.commands import evaluate, streameval, write

TABLE = "y,old,new,old_a,old_b,new_a,new_b\n" + "".join(
    f"{y},{y},{new},{int(y == 'a')},{int(y == 'b')},{int(new == 'a')},{int(new == 'b')}\n"
    for y, new in ["aa", "bb", "ab", "bb"] * 100
)
DECISIONS = ("--decision", "old", "--decision", "new")


@pytest.mark.parametrize(
    "options",
    [
        ("--task", "multiclass", *DECISIONS),
        ("--task", "multiclass", "--scores", "old_a,old_b", "--scores", "new_b,new_a"),
        ("--positive", "a", "--flagged", "a", *DECISIONS),
    ],
)
def test_repeated_answers_are_models_to_compare(tmp_path, options):
    command = ("evaluate", write(tmp_path / "a.csv", TABLE), "--label", "y", *options)
    results = streameval(*command, "--format", "json").evaluation["results"]
    assert {result["model"]: result["accuracy"] for result in results} == {"old": 1, "new": 0.75}
    gated = streameval(*command, "--gate")
    assert gated.status == 3 and "new is worse than old" in gated.err


def test_each_model_needs_the_same_kinds_of_columns(tmp_path):
    ran = evaluate(tmp_path, TABLE, *DECISIONS, "--score", "old_a")
    assert ran.status == 2 and "give --score once for each of the 2 models" in ran.err


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        (("evaluate", "a.csv", "--score", "s", "--label", "a", "--label=b"), "--label"),
        (("evaluate", "a.csv", *("--score-range", "0", "1") * 2), "--score-range"),
        (("replay", "-c", "a.yaml", "--config", "b.yaml"), "--config"),
        (("run", "-c", "a.yaml", "-c", "b.yaml"), "--config"),
    ],
)
def test_any_other_option_with_one_value_is_given_once(arguments, option):
    ran = streameval(*arguments)
    assert ran.status == 2 and f"{option} takes one value, but is given 2 times" in ran.err


@pytest.mark.parametrize("options", [(), ("--model", "m")])
def test_a_gate_with_nothing_to_judge_exits_2(tmp_path, options):
    table = "score,label,m\n" + "0.9,1,a\n0.1,0,a\n" * 200
    ran = evaluate(tmp_path, table, "--gate", *options)
    assert ran.status == 2 and "nothing to judge; set --min-recall" in ran.err
    assert evaluate(tmp_path, table, "--gate", "--min-recall", "0.5", *options).status == 0
