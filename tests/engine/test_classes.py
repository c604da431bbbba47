"""Several classes: brute force under any order, scikit-learn's ratios, bad input and limits."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn import metrics

from streameval.engine import names
from streameval.engine.view import views
from streameval.errors import StreamevalError
from tests.support import brute_force, brute_force_classes
from tests.support.evaluating import report_of, scrape_of

CLASSES = ["a", "b", "c", "d", "e"]
WINDOWS = {"1m": 60, "all": math.inf}
THRESHOLDS, CLASS_THRESHOLDS, CANDIDATES = {"m": 0.5, "n": 0.3}, {"b": 0.123}, [0.3, 0.7]
DURATION = 400
SCORES, DECISION = {"scores": "value.scores"}, {"decision": "value.decision"}
ALL = {"windows": ["all"]}


@dataclass
class Case:
    task: str
    source: str
    """`list`, `object` or `decision`."""
    wait: int
    lateness: int
    missing_label: str
    window_by: str
    weighted: bool
    joined: bool

    @classmethod
    def draw(cls, seed, chance):
        task = ("multiclass", "multilabel")[seed % 2]
        modes = [("ignore", "outcome"), ("ignore", "prediction")]
        modes += [("negative", "outcome")] * (task == "multilabel")
        waits = chance.choice([3, 30, 90]), chance.choice([0, 5, 40])
        flags = (chance.random() < share for share in (0.3, 0.15))
        source = ("list", "object", "decision")[seed % 3]
        return cls(task, source, *waits, *chance.choice(modes), *flags)

    @property
    def has_thresholds(self):
        return self.task == "multilabel" and self.source != "decision"

    @property
    def settings(self):
        weight = {"weight": "value.weight"} if self.weighted else {}
        paths = {"model": "value.model", "id": "value.id", "segments": {"shop": "value.shop"}}
        paths |= DECISION if self.source == "decision" else SCORES
        paths |= {"label": "value.label"} if self.joined else {}
        thresholds = {"threshold": THRESHOLDS, "class_thresholds": CLASS_THRESHOLDS}
        return {
            "task": self.task,
            "classes": CLASSES if self.source == "list" else None,
            "predictions": paths | weight,
            "labels": None if self.joined else weight,
            "label_wait": f"{self.wait}s",
            "max_lateness": f"{self.lateness}s",
            "missing_label": self.missing_label,
            "window_by": self.window_by,
            "windows": list(WINDOWS),
            "thresholds": CANDIDATES,
        } | (thresholds if self.has_thresholds else {})

    def classes_at(self, at, chance):
        """`e` is never true, `a` ends early and `d` appears late."""
        current = ["b", "c", "a" if at < 60 else "d"]
        if self.task == "multiclass":
            return chance.choice(current)
        return chance.choices(current, k=chance.randrange(4))

    def prediction(self, at, chance):
        if self.source == "decision":
            wrong = "e" if self.task == "multiclass" else ["e"]
            return {"decision": chance.choice([wrong, *[self.classes_at(at, chance)] * 3])}
        scores = [chance.choice([0, 0.123, 0.3, 0.5, 1, chance.random()]) for _ in CLASSES]
        if self.source == "list":
            return {"scores": scores}
        return {"scores": dict(zip(chance.sample(CLASSES, 3), scores, strict=False))}

    def predicted(self, prediction, threshold=None):
        if self.source == "decision":
            return brute_force_classes.as_set(prediction["decision"])
        scores = prediction["scores"]
        scores = dict(zip(CLASSES, scores, strict=True)) if self.source == "list" else scores
        if self.task == "multiclass":
            return {max(scores, key=scores.get)}
        usual = THRESHOLDS[prediction["model"]]
        return {c for c, s in scores.items() if s > (threshold or CLASS_THRESHOLDS.get(c, usual))}


def deliveries(case, chance):
    """Events with the watermark at which each is read: early, on time, or as late as may be."""
    ids, stream = chance.choice([4, 30, 120]), []
    for _ in range(300):
        at = chance.randrange(2 * DURATION) / 2
        event = {"id": chance.randrange(ids), "at": at}
        if case.weighted:
            event["weight"] = chance.choice([0.1, 1, 2.5, 217])
        is_prediction = case.joined or chance.random() < 0.5
        if is_prediction:
            event |= {"model": chance.choice("mn"), "shop": chance.choice("xy")}
            event |= case.prediction(at, chance)
        if case.joined or not is_prediction:
            event["label"] = case.classes_at(at, chance)
        delay = chance.choice([0, case.lateness, chance.uniform(-50, case.lateness)])
        stream.append((at + delay, is_prediction, event))
    return sorted(stream, key=lambda delivery: delivery[0])


@pytest.mark.parametrize("seed", range(24))
def test_the_engine_equals_brute_force(engine_with, seed):
    chance = random.Random(seed)
    case = Case.draw(seed, chance)
    engine, unread = engine_with(**case.settings), deliveries(case, chance)
    predictions, labels = [], []
    for now in [*sorted(chance.sample(range(DURATION), 8)), DURATION + 50, DURATION + 300]:
        due = [delivery for delivery in unread if delivery[0] <= now]
        unread = unread[len(due) :]
        while due:
            size = chance.choice([3, 20, 500])
            batch, due = due[:size], due[size:]
            new = [[e for _, kind, e in batch if kind is wanted] for wanted in (True, False)]
            engine.advance(batch[0][0] - 0.001).feed(*new)
            predictions += new[0]
            labels += [event | {"weight": 1} for event in new[0]] if case.joined else new[1]
        engine.advance(now).commit()
        if chance.random() < 0.2:
            engine.restart()
        outcomes = brute_force_classes.outcomes(
            predictions, labels, case.wait, case.missing_label, case.window_by
        )
        report = engine.report()
        assert not any(totals.rejected for totals in report.streams.values())
        by_name = {(one.model, one.window): one for one in views(report)}
        for model in THRESHOLDS:
            for window, length in WINDOWS.items():
                own = [o for o in outcomes if o.prediction["model"] == model]
                own = [o for o in own if brute_force.in_window(o.at, now, length)]
                if own or (model, window) in by_name:
                    assert_equal(by_name[model, window], own, case)
    assert engine.recountable_from > 0, "nothing expired"


def assert_equal(view, outcomes, case):
    def assert_cells(matrices, outcomes, predicted=case.predicted):
        for place, name in enumerate(view.classes):
            found = [float(cells[place]) for cells in matrices.cells.values()]
            expected = brute_force_classes.against_rest(outcomes, name, predicted)
            assert found == pytest.approx(expected, rel=1e-9, abs=0)

    occurring = {c for o in outcomes for c in o.actual | case.predicted(o.prediction)}
    assert occurring <= set(view.classes) <= set(CLASSES)
    assert_cells(view.by_class.classes, outcomes)
    shops, by_shop = view.segments["shop"]
    for place, shop in enumerate(shops):
        assert_cells(by_shop[place].classes, [o for o in outcomes if o.prediction["shop"] == shop])
    if case.has_thresholds:
        for place, threshold in enumerate(CANDIDATES):
            at_one = type(view.scores.candidates)(view.scores.candidates.sums[:, :, place])
            assert_cells(at_one, outcomes, lambda p, t=threshold: case.predicted(p, t))
    if case.task == "multiclass":
        cells = zip(*view.cells.matrix(), strict=True)
        found = {(view.classes[a], view.classes[p]): weight for a, p, weight in cells}
        assert found == pytest.approx(brute_force_classes.matrix(outcomes, case.predicted))


def by_label(scrape, name, label, **labels):
    return {sample.labels[label]: sample.value for sample in scrape.series(name, **labels)}


def same(expected):
    return pytest.approx(expected, nan_ok=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weighted", [False, True])
def test_the_exported_multiclass_metrics_equal_scikit_learns(weighted):
    chance, spelled = np.random.default_rng(0), ["Billing", "Login", "never true", "never chosen"]
    actual = chance.choice([0, 1, 3], 400)
    thousandths = chance.multinomial(700, [0.3, 0.3, 0.3, 0.1], 400)
    thousandths[np.arange(400), np.where(actual == 3, 0, actual)] += chance.integers(60, size=400)
    thousandths[:, 2] += (1000 - thousandths.sum(axis=1)) // 8
    thousandths[:, :2] += (1000 - thousandths.sum(axis=1))[:, None] // 3
    thousandths[:, 3] += 1000 - thousandths.sum(axis=1)
    thousandths[:40] = [100, 100, 750, 50]
    scores, weights = thousandths / 1000, chance.uniform(1, 9, 400) if weighted else np.ones(400)
    predicted, given = scores.argmax(axis=1), {"sample_weight": weights}
    assert set(predicted) == {0, 1, 2}
    scrape = scrape_of(
        [{"id": n, "scores": row} for n, row in enumerate(scores.tolist())],
        [{"id": n, "label": spelled[c].upper(), "w": weights[n]} for n, c in enumerate(actual)],
        **{"task": "multiclass", "classes": spelled, "predictions": SCORES, **ALL},
        labels={"weight": "value.w"},
    )

    for average in (None, "macro", "micro", "weighted"):
        expected = metrics.precision_recall_fscore_support(
            actual, predicted, beta=2, average=average, zero_division=np.nan, **given
        )
        for name, value in zip(("precision", "recall", "f_score"), expected, strict=False):
            beta = {"beta": "2"} if name == "f_score" else {}
            if average:
                assert scrape.value(f"overall_{name}", average=average, **beta) == same(value)
            else:
                found = by_label(scrape, f"class_{name}", "class", threshold="decision", **beta)
                assert found == same(dict(zip(spelled, value, strict=True)))
    for name, expected in {
        "accuracy": metrics.accuracy_score(actual, predicted, **given),
        "cohen_kappa": metrics.cohen_kappa_score(actual, predicted, **given),
        "matthews_correlation": metrics.matthews_corrcoef(actual, predicted, **given),
        "log_loss": metrics.log_loss(actual, scores, labels=range(4), **given),
    }.items():
        assert scrape.value(name) == same(expected)
    for c in (0, 1, 3):
        for name, score in (
            ("class_roc_auc", metrics.roc_auc_score),
            ("class_average_precision", metrics.average_precision_score),
        ):
            expected = score(actual == c, scores[:, c], **given)
            assert scrape.value(name, **{"class": spelled[c]}) == same(expected)
    confident = scores.max(axis=1) > 0.3
    assert 0 < confident.mean() < 1
    assert scrape.value("confident_ratio", threshold="0.3") == same(
        np.average(confident, weights=weights)
    )
    assert scrape.value("confident_accuracy", threshold="0.3") == same(
        np.average((actual == predicted)[confident], weights=weights[confident])
    )
    assert len(scrape.series("confusion_matrix")) == len({*zip(actual, predicted, strict=True)})
    for binary_only in ("recall", "confusion", "roc_auc", "best_threshold", "estimated_recall"):
        assert not scrape.series(binary_only)


def test_multilabel_has_each_classs_own_threshold_and_the_candidates():
    scrape = scrape_of(
        [{"id": 1, "scores": {"spam": 0.4, "hate": 0.4}}, {"id": 2, "scores": {"spam": 0.9}}],
        [{"id": 1, "label": ["hate", "spam"]}, {"id": 2, "label": []}],
        **{"task": "multilabel", "predictions": SCORES, "thresholds": [0.3, 0.5], **ALL},
        class_thresholds={"Hate": 0.25},
    )
    found = defaultdict(dict)
    for sample in scrape.series("class_recall"):
        found[sample.labels["class"]][sample.labels["threshold"]] = sample.value
    assert found == {"hate": {"0.25": 1, "0.3": 1, "0.5": 0}, "spam": {"0.3": 1, "0.5": 0}}
    assert len(scrape.series("class_recall")) == 5
    assert by_label(scrape, "class_recall_lower", "threshold").keys() == {"0.25", "0.5"}
    assert scrape.value("overall_precision", average="micro") == 0.5
    assert not scrape.series("confusion_matrix") and not scrape.series("accuracy")


def test_a_decision_wins_over_the_scores_and_its_confidence_is_its_own_score():
    scrape = scrape_of(
        [{"id": 1, "scores": {"a": 0.75, "b": 0.25}, "decision": "b"}],
        [{"id": 1, "label": "b"}],
        **{"task": "multiclass", "predictions": SCORES | DECISION, **ALL},
    )
    assert scrape.value("accuracy") == 1
    assert [scrape.value("confident_ratio", threshold=t) for t in ("0.2", "0.3")] == [1, 0]


def test_a_decision_alone_exports_nothing_that_needs_a_score():
    scrape = scrape_of(
        [{"id": 1, "decision": 7}],
        [{"id": 1, "label": "7.0"}],
        **{"task": "multiclass", "predictions": DECISION, "score_range": [5, 10], **ALL},
    )
    assert scrape.value("confusion_matrix", actual="7", predicted="7") == 1
    for name in ("log_loss", "class_roc_auc", "confident_ratio"):
        assert not scrape.series(name)


def test_of_equal_scores_the_first_in_classes_wins_whatever_the_events_order():
    scrape = scrape_of(
        [{"id": 1, "scores": {"c": 0.4, "b": 0.4, "a": 0.2}}],
        [{"id": 1, "label": "a"}],
        **{"task": "multiclass", "predictions": SCORES, "classes": ["a", "b", "c"], **ALL},
    )
    assert scrape.value("confusion_matrix", actual="a", predicted="b") == 1


def test_a_list_in_another_order_is_a_duplicate_and_another_list_a_correction():
    lists = [["a", "b"], ["B", "a", "a"], ["a"], []]
    report = report_of(
        [{"id": 1, "decision": ["a"]}],
        [{"id": 1, "label": classes, "at": at} for at, classes in enumerate(lists)],
        **{"task": "multilabel", "predictions": DECISION, **ALL},
    )
    assert (report.streams["labels"].duplicates, report.corrected_labels) == (1, 2)
    (view,) = views(report)
    assert (view.classes, view.by_class.classes.cells["fp"].tolist()) == (["a"], [1])


@pytest.mark.parametrize(
    ("task", "prediction", "label", "reason"),
    [
        ("multiclass", {"scores": [0.5, 0.3, 0.2]}, "a", "bad_score"),
        ("multiclass", {"scores": [0.5]}, "a", "bad_score"),
        ("multiclass", {"scores": [0.5, "NaN"]}, "a", "bad_score"),
        ("multiclass", {"scores": [None, None]}, "a", "missing_field"),
        ("multiclass", {"scores": [0.5, 1.5]}, "a", "bad_score"),
        ("multiclass", {"scores": [True, False]}, "a", "bad_score"),
        ("multiclass", {"scores": {"a": 0.5, "z": 0.5}}, "a", "bad_score"),
        ("multiclass", {"scores": {"a": 0.5, "A": 0.5}}, "a", "bad_score"),
        ("multiclass", {"scores": [{"label": "a"}]}, "a", "bad_score"),
        ("multiclass", {"scores": {}}, "a", "bad_score"),
        ("multiclass", {"scores": 0.5}, "a", "bad_score"),
        ("multiclass", {"scores": None}, "a", "missing_field"),
        ("multiclass", {"scores": [0] * 1001}, "a", "too_large"),
        ("multiclass", {"decision": "z"}, "a", "bad_decision"),
        ("multiclass", {"decision": ["a"]}, "a", "bad_decision"),
        ("multiclass", {"decision": "a"}, "z", "bad_label"),
        ("multiclass", {"decision": "a"}, " ", "missing_field"),
        ("multilabel", {"decision": ["a", "z"]}, [], "bad_decision"),
        ("multilabel", {"decision": []}, "a", "bad_label"),
        ("multilabel", {"decision": []}, ["a", None], "bad_label"),
        ("multilabel", {"decision": []}, [["a"]], "bad_label"),
        ("multilabel", {"decision": []}, None, "missing_field"),
    ],
)
def test_a_bad_event_is_rejected_by_its_reason_and_its_neighbours_count(
    task, prediction, label, reason
):
    (key,), b = prediction, "b" if task == "multiclass" else ["b"]
    good = {key: [0.25, 0.75] if key == "scores" else b, "label": b}
    report = report_of(
        [good, prediction | {"label": label}, good],
        **{"task": task, "classes": ["a", "b"], "labels": None, **ALL},
        predictions={key: f"value.{key}", "label": "value.label"},
    )
    assert report.streams["predictions"].rejected == {reason: 1}
    cells = next(views(report)).by_class.classes.cells
    assert [cells[cell].tolist() for cell in cells] == [[0, 2], [0, 0], [0, 0], [2, 0]]


def test_a_list_of_scores_is_refused_without_classes():
    report = report_of([{"id": 1, "scores": [0.2, 0.8]}], task="multiclass", predictions=SCORES)
    assert report.streams["predictions"].rejected == {"bad_score": 1}


@pytest.mark.parametrize("capacity", [10_000, 8])
def test_free_text_is_folded_and_never_counts_as_right(engine_with, monkeypatch, capacity):
    monkeypatch.setattr(names, "_CAPACITY", capacity)
    engine = engine_with(task="multiclass", predictions=DECISION, limits={"max_classes": 2}, **ALL)
    pairs = [(f"I think {n}", "billing") for n in range(40)] + [("login", "login")] * 9
    pairs += [(f"guess {n}", f"note {n}") for n in range(20)] + [("rare", "rare")]
    engine.feed([{"id": n, "decision": pair[0], "at": n} for n, pair in enumerate(pairs)])
    engine.feed([], [{"id": n, "label": pair[1], "at": n} for n, pair in enumerate(pairs)])
    scrape = engine.advance(99).scrape()
    recalls = by_label(scrape, "class_recall", "class")
    assert recalls == {"billing": 0, "login": 1, "__other__": same(1 / 21)}
    assert scrape.value("accuracy") == same(10 / 70)
    assert scrape.value("problem", problem="names_overflowing") == 1
    assert len(engine.report().classes) <= capacity + 3


def test_a_class_is_forgotten_once_no_window_or_event_has_it(engine_with):
    engine = engine_with(
        task="multiclass", predictions=DECISION, label_wait="1m", max_lateness="1m", windows="1m"
    )
    for now in range(0, 6 * 86_400, 43_200):
        name = "early" if now < 100 else "late"
        event = {"id": now, "at": now, "decision": name, "label": name}
        engine.feed([event], [event]).advance(now).commit()
    assert [term.name for term in engine.report().classes.values()] == [("late",)]


def test_reordering_classes_keeps_the_counts(engine_with):
    engine = engine_with(task="multiclass", predictions=SCORES, classes=["a", "b"], **ALL)
    engine.feed([{"id": 1, "scores": [0.9, 0.1]}]).advance(0).commit()
    engine.restart(classes=["new", "B", "A"]).feed([], [{"id": 1, "label": "b"}])
    assert engine.scrape().value("confusion_matrix", actual="B", predicted="A") == 1


def test_the_state_of_another_task_is_refused_and_left_whole(engine_with):
    engine = engine_with(**ALL)
    engine.feed([{"id": 1, "score": 0.9}], [{"id": 1, "label": 1}]).advance(0).commit()
    with pytest.raises(StreamevalError, match=r"was binary.*streameval reset"):
        engine.restart(task="multiclass", predictions=DECISION)
