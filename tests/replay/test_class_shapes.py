"""Classes and their scores, in each shape that people have them, against scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from streameval.engine.findings import findings_of
from streameval.engine.problems import problems_of
from streameval.engine.view import views
from tests.replay.commands import replay, streameval, write
from tests.support.evaluating import report_of

NAMES = ["spam", "hate speech", "threat"]
CLASSES = ("--classes", ",".join(NAMES))
chance = np.random.default_rng(0)
TRUE = chance.random((60, 3)) < 0.4
SCORES = (0.3 * TRUE + 0.7 * chance.random((60, 3))).round(4)
GIVEN = SCORES > 0.5
ONE = chance.integers(3, size=60)
CHANCES = (0.3 * np.eye(3)[ONE] + 0.7 * chance.dirichlet([1] * 3, 60)).round(6)
ACCURACY = metrics.accuracy_score(ONE, CHANCES.argmax(axis=1))


def evaluate(folder, task, columns, *options, name="rows.csv"):
    frame, file = pd.DataFrame(columns), folder / name
    if name.endswith(".csv"):
        frame.to_csv(file, index=False)
    else:
        frame.to_json(file, orient="records", lines=True)
    label = () if "--label" in options else ("--label", "y")
    return streameval("evaluate", file, "--task", task, "--format", "json", *label, *options)


def names(row):
    return [name for name, flag in zip(NAMES, row, strict=True) if flag]


def f1_of_each(ran, classes=NAMES):
    assert {*ran.result["classes"]} == {*classes}
    return [ran.result["classes"][name]["f_score"]["1"] for name in classes]


F1 = pytest.approx(metrics.f1_score(TRUE, GIVEN, average=None))
LISTS = {
    "json": json.dumps,
    "python": repr,
    "tuple": lambda items: repr(tuple(items)),
    "set": lambda items: repr(set(items)),
    "numpy": lambda items: str(np.array(items)),
    "numpy repr": lambda items: repr(np.array(items)) if items else "[]",
    "numpy 2": lambda items: f"[{', '.join(f'np.str_({item!r})' for item in items)}]",
    "postgres": lambda items: "{" + ",".join(f'"{i}"' if " " in i else i for i in items) + "}",
    "spark": lambda items: f"[{', '.join(items)}]",
    "r": lambda items: f"c({json.dumps(items)[1:-1]})",
    "label studio": lambda items: items[0] if len(items) == 1 else json.dumps({"choices": items}),
    "flags": lambda items: repr({name: name in items for name in NAMES}),
    "pipes": lambda items: "|".join(items) or "[]",
    "lines": lambda items: "\n".join(items) or "[]",
}


@pytest.mark.parametrize(
    ("name", "spelling"),
    [*(("a.csv", s) for s in LISTS), ("a.jsonl", "postgres"), ("a.jsonl", "pipes")],
)
def test_a_list_in_a_cell(tmp_path, name, spelling):
    y, d = ([LISTS[spelling](names(row)) for row in rows] for rows in (TRUE, GIVEN))
    ran = evaluate(tmp_path, "multilabel", {"y": y, "d": d}, "--decision", "d", name=name)
    assert (f1_of_each(ran), ran.err) == (F1, "")


@pytest.mark.parametrize(
    "cell",
    [
        "{spam,threat",
        "List(spam, threat)",
        '"spam"; "threat"',
        "['a' ... 'z']",
        "{spam=true}",
        "a (b, c)",
    ],
)
def test_a_cell_with_brackets_that_is_no_list_is_refused_by_its_line(tmp_path, cell):
    ran = evaluate(tmp_path, "multilabel", {"y": ["spam", cell], "d": "spam"}, "--decision", "d")
    assert [*ran.result["classes"]] == ["spam"]
    assert "as bad_label at line 3: label (value.y) has brackets or quotes" in ran.err


@pytest.mark.parametrize("separator", ["#", "/", " + ", " and "])
def test_an_unknown_separator_is_named_with_a_path_that_reads_it(tmp_path, separator):
    y, d = (
        [separator.join(["any", *names(r)] if r.any() else ["any"]) for r in rows]
        for rows in (TRUE, GIVEN)
    )
    alone = {"y": [*y, *NAMES], "d": [*d, *NAMES]}
    ran = evaluate(tmp_path, "multilabel", alone, "--decision", "d")
    assert f"split(PATH, {separator.strip()!r})" in ran.err

    paths = {
        key: f"split(value.{c}, '{separator.strip()}')"
        for key, c in (("label", "y"), ("decision", "d"))
    }
    settings = {"task": "multilabel", "predictions": {"topic": "t", **paths}}
    ran = replay(tmp_path, settings, t=pd.DataFrame({"y": y, "d": d}).to_csv(index=False))
    assert f1_of_each(ran, [*NAMES, "any"])[:3] == F1


def test_a_comma_parts_no_cell_that_another_shows_to_be_one_class(tmp_path):
    columns = {"y": ["arts, crafts; news", "news"], "d": ["arts, crafts", "news, sport"]}
    ran = evaluate(tmp_path, "multilabel", columns, "--decision", "d")
    assert f1_of_each(ran, ["arts, crafts", "news", "sport"]) == pytest.approx([1, 2 / 3, 0])


@pytest.mark.parametrize("keys", [("label", "score"), ("name", "confidence"), ("Name", "Score")])
def test_a_list_of_classes_with_their_scores(tmp_path, keys):
    pairs = (zip(NAMES, row, strict=True) for row in SCORES.tolist())
    p = [[dict(zip(keys, pair, strict=True)) for pair in row] for row in pairs]
    ran = evaluate(tmp_path, "multilabel", {"y": [*map(names, TRUE)], "p": p}, "--scores", "p")
    assert (f1_of_each(ran), ran.err) == (F1, "")


VECTORS = {
    "ints": lambda row: row.astype(int).tolist(),
    "floats": lambda row: row.astype(float).tolist(),
    "booleans": lambda row: row.tolist(),
    "numpy": lambda row: str(row.astype(float)),
    "numpy booleans": str,
    "torch": lambda row: f"tensor({row.astype(int).tolist()})",
    "postgres": lambda row: "{" + ",".join("ft"[int(flag)] for flag in row) + "}",
    "spaces": lambda row: " ".join(map(str, row.astype(int))),
}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("spelling", VECTORS)
def test_zero_one_vectors(tmp_path, name, spelling):
    y, d = ([*map(VECTORS[spelling], rows)] for rows in (TRUE, GIVEN))
    ran = evaluate(tmp_path, "multilabel", {"y": y, "d": d}, "--decision", "d", name=name)
    assert (f1_of_each(ran, "012"), ran.err) == (F1, "")


def test_vectors_of_two_classes_are_not_lists_of_the_classes_0_and_1(tmp_path):
    y, d = (rows[:, :2].astype(int).tolist() for rows in (TRUE, GIVEN))
    ran = evaluate(tmp_path, "multilabel", {"y": y, "d": d}, "--decision", "d")
    expected = metrics.f1_score(y, d, average=None)
    assert f1_of_each(ran, ["class_0", "class_1"]) == pytest.approx(expected)


def test_live_vectors_of_two_classes_get_a_cure_that_works():
    events = [{"y": [0, 1], "d": [1, 0]}] * 20
    [note] = findings_of(live(events, "multilabel", decision="value.d"))
    assert "name their two classes" in note.message
    named = live(events, "multilabel", decision="value.d", classes=["a", "b"])
    assert next(views(named)).production.recall == 0


def test_pieces_of_a_printed_list_are_refused_and_whole_names_are_not():
    events = [{"y": y, "d": []} for y in (["{a", "b}"], ["['a']"], [0.25], ["[OTHER]", "f(x)"])]
    report = live(events, "multilabel", decision="value.d")
    assert report.streams["predictions"].rejected == {"bad_label": 3}
    assert [*next(views(report)).classes] == ["[other]", "f(x)"]


def test_lists_of_class_numbers_are_not_vectors(tmp_path):
    y, d = ([np.flatnonzero(row).tolist() for row in rows] for rows in (TRUE, GIVEN))
    assert (
        f1_of_each(evaluate(tmp_path, "multilabel", {"y": y, "d": d}, "--decision", "d"), "012")
        == F1
    )


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_one_hot_labels(tmp_path, name):
    columns = {"y": np.eye(3, dtype=int)[ONE].tolist(), "p": CHANCES.tolist()}
    ran = evaluate(tmp_path, "multiclass", columns, "--scores", "p", *CLASSES, name=name)
    assert (ran.result["accuracy"], ran.err) == (pytest.approx(ACCURACY), "")


@pytest.mark.parametrize(
    "options",
    [
        ("--scores", "spam,hate speech,threat", "--label", "is_spam,is_hate_speech,is_threat"),
        ("--scores", "spam,hate speech,threat", "--label", "is_threat,is_spam,is_hate_speech"),
        ("--scores", "threat,spam,hate speech", "--label", "y0,y1,y2", *CLASSES),
        ("--decision", "d", "--label", "is_threat,is_spam,is_hate_speech", *CLASSES),
    ],
)
def test_a_label_column_for_each_class(tmp_path, options):
    columns = dict(zip(NAMES, SCORES.T, strict=True)) | {"d": [*map(names, GIVEN)]}
    for place, name in enumerate(NAMES):
        columns |= {f"is_{name.replace(' ', '_')}": TRUE[:, place], f"y{place}": 1 * TRUE[:, place]}
    ran = evaluate(tmp_path, "multilabel", columns, *options)
    assert (f1_of_each(ran), ran.err) == (F1, "")


@pytest.mark.parametrize(
    "columns",
    [
        NAMES,
        ["Spam", "Hate-Speech", "THREAT"],
        ["p_spam", "p_hate_speech", "p_threat"],
        ["spamScore", "hateSpeechScore", "threatScore"],
        ["spam", "rest", "prob_of_thr"],
    ],
)
def test_a_column_that_is_named_after_a_class_is_that_classes(tmp_path, columns):
    table = dict(zip(columns, CHANCES.T, strict=True)) | {"y": np.take(NAMES, ONE)}
    shuffled = [columns[place] for place in (2, 0, 1)]
    ran = evaluate(tmp_path, "multiclass", table, "--scores", ",".join(shuffled), *CLASSES)
    assert ran.result["accuracy"] == pytest.approx(ACCURACY)

    scores = f"[{', '.join(f'value.{json.dumps(column)}' for column in shuffled)}]"
    report = live(
        pd.DataFrame(table).to_dict("records"), "multiclass", scores=scores, classes=NAMES
    )
    assert next(views(report)).by_class.accuracy == pytest.approx(ACCURACY)


def test_columns_whose_names_half_contradict_the_classes_are_refused(tmp_path):
    table = dict(zip(["a", "b", "spam"], CHANCES.T, strict=True)) | {"y": "spam"}
    ran = evaluate(tmp_path, "multiclass", table, "--scores", "a,b,spam", *CLASSES)
    assert ran.status == 2 and "--scores: 'spam' is named after the class 'spam'" in ran.err


def live(events, task, *, classes=None, thresholds=None, **paths):
    settings = {"task": task, "classes": classes, "thresholds": thresholds, "windows": ["all"]}
    return report_of(events, labels=None, predictions={"label": "value.y", **paths}, **settings)


def problems(report):
    return {problem.name: problem.message for problem in problems_of(report)}


def ranked(key):
    order = np.argsort(-CHANCES)
    scores = np.take_along_axis(CHANCES, order, axis=1).tolist()
    return {key: np.take(NAMES, order).tolist(), "p": scores, "y": np.take(NAMES, ONE).tolist()}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("key", "options"), [("labels", CLASSES), ("labels", ()), ("intents", CLASSES)]
)
def test_ranked_scores_go_to_the_names_beside_them(tmp_path, name, key, options):
    ran = evaluate(tmp_path, "multiclass", ranked(key), "--scores", "p", *options, name=name)
    assert ran.result["accuracy"] == pytest.approx(ACCURACY)
    assert f"the classes that {key!r} names" in ran.err


def test_a_configuration_finds_usual_names_and_is_told_how_to_pair_others(tmp_path):
    def run(key, scores):
        stream = {"topic": "t", "label": "value.y", "scores": scores}
        settings = {"task": "multiclass", "classes": NAMES, "predictions": stream}
        return replay(tmp_path, settings, t=pd.DataFrame(ranked(key)).to_csv(index=False))

    assert run("labels", "value.p").result["accuracy"] == pytest.approx(ACCURACY)
    assert "{labels: value.NAMES, scores: value.SCORES}" in run("intents", "value.p").err
    paired = run("intents", "{labels: value.intents, scores: value.p}")
    assert (paired.result["accuracy"], paired.err) == (pytest.approx(ACCURACY), "")


def test_placeholders_beside_the_scores_leave_them_in_the_order_of_classes():
    events = [
        {"names": ["t:0", "t:1", "t:2"], "p": row, "y": NAMES[actual]}
        for row, actual in zip(CHANCES.tolist(), ONE, strict=True)
    ]
    report = live(events, "multiclass", scores="value.p", classes=NAMES)
    assert next(views(report)).by_class.accuracy == pytest.approx(ACCURACY)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    "options", [("--scores", "p"), ("--scores", "p", *CLASSES), ("--decision", "d")]
)
def test_moderation_responses(tmp_path, name, options):
    p, d = (
        [{"illicit": None, **dict(zip(NAMES, row, strict=True))} for row in rows.tolist()]
        for rows in (SCORES, GIVEN)
    )
    columns = {"p": p, "d": d, "y": [*map(names, TRUE)]}
    ran = evaluate(tmp_path, "multilabel", columns, *options, name=name)
    assert (f1_of_each(ran), ran.err) == (F1, "")


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_a_decision_with_no_scores_counts_in_all_but_the_curves(tmp_path, task):
    true, scores = (np.eye(3, dtype=bool)[ONE], CHANCES) if task == "multiclass" else (TRUE, SCORES)
    given = scores == scores.max(axis=1, keepdims=True)
    columns = {"y": true.tolist(), "d": given.tolist(), "p": [None] * 20 + scores[20:].tolist()}
    ran = evaluate(
        tmp_path, task, columns, "--decision", "d", "--scores", "p", *CLASSES, name="a.jsonl"
    )
    assert f1_of_each(ran) == pytest.approx(metrics.f1_score(true, given, average=None))
    areas = [ran.result["classes"][name]["roc_auc"] for name in NAMES]
    assert areas == pytest.approx(metrics.roc_auc_score(true[20:], scores[20:], average=None))
    assert "ignored in 20 events, first at" in ran.err


@pytest.mark.parametrize(
    ("task", "given", "true"),
    [
        ("multiclass", ["LABEL_0", "LABEL_1"], ["0", "1"]),
        ("multiclass", ["False", "True"], ["0", "1"]),
        ("multiclass", ["neg", "pos", "other"], ["negative", "positive", "other"]),
        ("multilabel", ["LABEL_0", "LABEL_1"], ["0", "1"]),
    ],
)
def test_classes_that_are_named_differently_are_a_problem(tmp_path, task, given, true):
    columns = {"d": given * 20, "y": true * 20}
    ran = evaluate(tmp_path, task, columns, "--decision", "d")
    [problem] = ran.evaluation["problems"]
    assert problem["problem"] == "classes_not_matching"
    assert repr(given[0]) in problem["message"] and repr(true[0]) in problem["message"]

    paths = (
        {"decision": "[value.d]", "label": "[value.y]"}
        if task == "multilabel"
        else {"decision": "value.d"}
    )
    events = pd.DataFrame(columns).to_dict("records")
    assert [*problems(live(events, task, **paths))] == ["classes_not_matching"]
    assert not problems(live(events[:4], task, **paths))


def test_a_weak_model_of_many_classes_is_no_problem():
    given, true = np.random.default_rng(1).integers(300, size=(2, 200)).tolist()
    events = [{"d": d, "y": y} for d, y in zip(given, true, strict=True)]
    assert not problems(live(events, "multiclass", decision="value.d"))


@pytest.mark.parametrize(
    ("given", "true", "note"),
    [
        (["a", "b", "hate_speech"], ["a", "b", "hate speech"], "'hate_speech' and 'hate speech'"),
        ([0, 1, 2], [1, 2, 3], "run from 0 to 2, and the labels from 1 to 3"),
        (["a", "b", "a;b"], ["a", "b", "a;b"], "set --task multilabel"),
    ],
)
def test_a_likely_cause_of_odd_classes_is_named(tmp_path, given, true, note):
    assert note in evaluate(tmp_path, "multiclass", {"d": given, "y": true}, "--decision", "d").err


@pytest.mark.parametrize("pair", [("a", "A"), ("Maße", "Masse"), ("250", "250.0")])
def test_classes_that_would_merge_are_named_and_stay_apart_if_listed(tmp_path, pair):
    y, d = np.take([*pair, "other"], [ONE, CHANCES.argmax(axis=1)])
    options = (tmp_path, "multiclass", {"y": y, "d": d}, "--decision", "d")
    merged = evaluate(*options)
    assert all(repr(name) in merged.err for name in pair) and "--classes" in merged.err
    apart = evaluate(*options, "--classes", ",".join([*pair, "other"]))
    assert (apart.result["accuracy"], apart.err) == (pytest.approx(ACCURACY), "")


def test_streams_that_differ_only_in_case_get_no_warning(tmp_path):
    ran = evaluate(tmp_path, "multiclass", {"d": ["A", "B"], "y": ["a", "b"]}, "--decision", "d")
    assert (ran.result["accuracy"], ran.err) == (1, "")


def crowded(rows, centres):
    chance = np.random.default_rng(2)
    true = chance.random((rows, len(centres))) < 0.1
    return true, centres + 1e-4 * (chance.normal(size=true.shape) + 1.5 * true)


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_the_curves_of_crowded_classes_are_exact_in_files(tmp_path, task):
    true, scores = crowded(6000, [0.5005, 0.2505, 0.7505])
    if task == "multiclass":
        true = np.eye(3, dtype=bool)[true.argmax(axis=1)]
    columns = {"y": true.tolist(), "p": scores.tolist()}
    ran = evaluate(tmp_path, task, columns, "--scores", "p", *CLASSES, name="a.jsonl")
    for key in ("roc_auc", "average_precision"):
        exact = getattr(metrics, f"{key}_score")(true, scores, average=None)
        assert [ran.result["classes"][n][key] for n in NAMES] == pytest.approx(exact, abs=0.001)


def test_a_crowded_class_is_a_problem_live_until_thresholds_split_its_bin():
    true, scores = crowded(600, [0.5005, 0.5005, 0.5005])
    scores[:, 1:] = np.random.default_rng(3).random((600, 2))
    events = [{"y": y, "p": p} for y, p in zip(true.tolist(), scores.tolist(), strict=True)]
    message = problems(live(events, "multilabel", scores="value.p", classes=NAMES))[
        "scores_crowded"
    ]
    assert "the class 'spam'" in message and "between 0.5 and 0.501" in message
    finer = np.linspace(0.5, 0.501, 51).tolist()
    assert not problems(
        live(events, "multilabel", scores="value.p", classes=NAMES, thresholds=finer)
    )


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([{"p": [0.2, 0.8], "y": "spam"}], ("--scores", "p", *CLASSES), "2 items for 3 classes"),
        ([{"p": [[0.2, 0.8]], "y": "spam"}], ("--scores", "p"), "a list of lists"),
        ([{"d": "spam", "y": ["spam", "threat"]}], ("--decision", "d"), "--task multilabel"),
    ],
)
def test_a_wrong_shape_gets_its_own_cure(tmp_path, rows, options, cause):
    file = write(tmp_path / "a.jsonl", rows * 5)
    ran = streameval("evaluate", file, "--task", "multiclass", "--label", "y", *options)
    [problem] = [line for line in ran.err.splitlines() if "many_rejections" in line]
    assert cause in problem and "range" not in ran.err and "`classes`" not in ran.err
