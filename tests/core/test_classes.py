"""The metrics of several classes equal scikit-learn's."""

import warnings

import numpy as np
import pytest
from sklearn import metrics

from streameval.core.classes import AVERAGES, NO_CLASS, ClassCells, OneClass
from streameval.core.confusion import Confusion
from streameval.core.lists import Lists


def cells_of(rows, weights):
    """Each row is an actual class, a predicted class and the number of its outcome."""
    totals = [(NO_CLASS, NO_CLASS, outcome) for outcome in range(len(weights))]
    actual, predicted, outcome = np.array([*rows, *totals]).T
    weight = weights[outcome]
    sums = np.array([np.ones(len(weight)), weight, weight**2, 0 * weight])
    return ClassCells(actual, predicted, (actual == predicted) & (actual != NO_CLASS), sums)


def same(expected):
    return pytest.approx(expected, nan_ok=True, abs=1e-12)


def assert_ratios_agree(counts, actual, predicted, weights, classes):
    for average in (None, *AVERAGES):
        precision, recall, f2, _ = metrics.precision_recall_fscore_support(
            *(actual, predicted),
            labels=range(classes),
            beta=2,
            average=average,
            sample_weight=weights,
            zero_division=np.nan,
        )
        if average is None:
            found = counts.classes.precision, counts.classes.recall, counts.classes.f_score(2)
        else:
            found = counts.precision(average), counts.recall(average), counts.f_score(average, 2)
        assert np.array(found) == same(np.array([precision, recall, f2]))


@pytest.mark.parametrize("seed", range(40))
def test_multiclass_with_classes_that_are_never_true_or_never_predicted(seed):
    chance = np.random.default_rng(seed)
    classes, size = chance.integers(2, 8), chance.choice([1, 2, 5, 200])
    actual, predicted = (chance.choice(chance.choice(classes, 3), size) for _ in range(2))
    weights = chance.uniform(0.1, 9, size) if seed % 2 else np.ones(size)
    cells = cells_of(zip(actual, predicted, range(size), strict=True), weights)
    counts = cells.by_class(classes)

    assert_ratios_agree(counts, actual, predicted, weights, classes)
    given = {"sample_weight": weights}
    with warnings.catch_warnings(action="ignore"):
        assert counts.accuracy == same(metrics.accuracy_score(actual, predicted, **given))
        assert counts.cohen_kappa == same(metrics.cohen_kappa_score(actual, predicted, **given))
        correlation = metrics.matthews_corrcoef(actual, predicted, **given)
        dense = metrics.confusion_matrix(actual, predicted, labels=range(classes), **given)
    # Where scikit-learn says 0 for want of a second class, the ratio is undefined.
    defined = len(set(actual)) > 1 and len(set(predicted)) > 1
    assert counts.matthews_correlation == same(correlation if defined else np.nan)
    rows, columns, weight = cells.matrix()
    assert [rows.tolist(), columns.tolist()] == [axis.tolist() for axis in dense.nonzero()]
    assert weight == same(dense[rows, columns])


@pytest.mark.parametrize("seed", range(20))
def test_multilabel(seed):
    chance = np.random.default_rng(seed)
    classes, size = chance.integers(2, 8), chance.choice([2, 5, 200])
    actual, predicted = chance.random((2, size, classes)) < chance.choice([0, 0.4], (2, 1, classes))
    weights = chance.uniform(0.1, 9, size)
    rows = [
        (c if actual[i, c] else NO_CLASS, c if predicted[i, c] else NO_CLASS, i)
        for i, c in zip(*(actual | predicted).nonzero(), strict=True)
    ]
    counts = cells_of(rows, weights).by_class(classes)

    assert_ratios_agree(counts, actual, predicted, weights, classes)
    matrices = metrics.multilabel_confusion_matrix(actual, predicted, sample_weight=weights)
    assert counts.classes.cells["tn"] == pytest.approx(matrices[:, 0, 0])


def test_a_binary_matrix_is_two_classes():
    actual, predicted = [1] * 18 + [0] * 82, [1] * 10 + [0] * 8 + [1] * 22 + [0] * 60
    two = OneClass(Confusion.of(tp=10, fp=22, fn=8, tn=60)).with_negatives()
    assert two.cohen_kappa == same(metrics.cohen_kappa_score(actual, predicted))
    assert two.matthews_correlation == same(metrics.matthews_corrcoef(actual, predicted))


def test_confusions_are_the_errors_with_the_commonest_first():
    cells = cells_of([(0, 0, 0), (0, 1, 1), (2, 1, 2), (2, 1, 3)], np.array([9.0, 1, 1, 1]))
    assert np.array(cells.confusions()).T.tolist() == [[2, 1, 2], [0, 1, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_lists_select_and_concatenate_as_python_lists_do(seed):
    chance = np.random.default_rng(seed)
    plain = [chance.integers(99, size=chance.integers(3)).tolist() for _ in range(8)]
    flat = np.array([item for row in plain for item in row])
    lists = Lists.of(flat, np.array([len(row) for row in plain]))
    rows = chance.integers(8, size=seed)
    joined = Lists.concatenate([lists[rows], Lists.empty(2), lists[2:5]])
    expected = [*(plain[row] for row in rows), [], [], *plain[2:5]]
    assert [joined.flat[joined.rows == row].tolist() for row in range(len(joined))] == expected
