import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from benchmarks import comparison as benchmark
from streameval.core.comparison.differences import ComparedOutcomes, growth_to_decide, verdicts
from streameval.core.comparison.tables import Table

SCORERS = {
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
}


def table_of(actual, predicted, weight, binary):
    return Table(actual, predicted, np.array([weight**0, weight, weight**2, weight]), binary)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("metric", [*SCORERS, "accuracy"])
def test_values_are_scikit_learns_and_gradients_are_their_slopes(metric, classes):
    rng = np.random.default_rng(0)
    actual, predicted, weight = *rng.integers(classes, size=(2, 60)), rng.uniform(1, 9, 60)

    def score(weight):
        if metric == "accuracy":
            return metrics.accuracy_score(actual, predicted, sample_weight=weight)
        average = "binary" if classes == 2 else "macro"
        return SCORERS[metric](actual, predicted, sample_weight=weight, average=average)

    found = table_of(actual, predicted, weight, classes == 2).linearised(metric)
    slopes = [(score(weight + nudge) - score(weight)) / 1e-6 for nudge in np.eye(60)[:12] * 1e-6]
    assert found.value == pytest.approx(score(weight))
    assert found.gradient[:12] == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("paired", [True, False])
def test_the_variance_is_that_of_the_difference(paired):
    rng = np.random.default_rng(0)
    shares, weight = 500 * benchmark.joint_shares(benchmark.Design(), 0.02, 0), rng.uniform(1, 9, 8)
    counts = rng.poisson(shares[:, None], (2, 8, 4000))
    old, new = (np.array([n * weight[:, None] ** power for power in range(3)]) for n in counts)
    evidence = ComparedOutcomes(
        Table(benchmark.ACTUAL, benchmark.BY_BASELINE, old),
        Table(benchmark.ACTUAL, benchmark.BY_CANDIDATE, old if paired else new),
        paired,
    )
    for found in evidence.differences([*SCORERS, "accuracy"]).values():
        assert found.variance.mean() == pytest.approx(found.difference.var(), rel=0.08)


@pytest.mark.parametrize("design", benchmark.DESIGNS.values(), ids=benchmark.DESIGNS)
def test_few_runs_are_ever_wrong_on_the_margin(design):
    assert benchmark.wrong_share(np.random.default_rng(2), design, 0.05, runs=200) <= 0.05


def test_the_growth_that_is_promised_decides():
    def differences(times):
        counts = times * 200 * benchmark.joint_shares(benchmark.Design(), 0.02, 0.02)
        decisions = benchmark.BY_BASELINE, benchmark.BY_CANDIDATE
        tables = (Table(benchmark.ACTUAL, flags, np.array([counts] * 4)) for flags in decisions)
        return ComparedOutcomes(*tables, paired=True).differences(benchmark.METRICS).values()

    growth = growth_to_decide(differences(1), 0.01)
    assert not verdicts(differences(0.9 * growth), 0.01)
    assert verdicts(differences(growth), 0.01)


@pytest.mark.parametrize(("names", "risk"), [(["recall"], 0.05), (["recall", "precision"], 0.025)])
def test_the_metrics_share_a_risk_of_five_percent(names, risk):
    """At a bound, the normal mixture's likelihood ratio is one over the risk."""
    counts = 2000 * benchmark.joint_shares(benchmark.Design(), 0.02, 0)
    sums = np.array([counts] * 4)
    tables = (benchmark.BY_BASELINE, benchmark.BY_CANDIDATE)
    evidence = ComparedOutcomes(
        *(Table(benchmark.ACTUAL, each, sums) for each in tables), paired=True
    )
    found = evidence.differences(names)["recall"]
    radius, variance = found.bounds[1] - found.difference, found.variance + found.unseen_variance
    mixed, alone = (norm.pdf(radius, scale=np.sqrt(variance + more)) for more in (0.05**2, 0))
    assert alone / mixed == pytest.approx(risk)
