import math

import numpy as np
import pytest

from streameval.engine.view import views
from tests.support.evaluating import report_of, scrape_of

WEIGHTED = {"labels": {"weight": "value.weight"}}


def test_weights_find_true_recall_under_selective_review_and_the_bounds_cover_it():
    """5,000 positives with recall 0.7. 40% of flagged and 0.46% of other messages are reviewed."""
    rng = np.random.default_rng(0)
    review_rate = {0.9: 0.4, 0.1: 0.0046}
    population = {(0.9, 1): 3500, (0.1, 1): 1500, (0.9, 0): 500, (0.1, 0): 95_000}
    runs = []
    for _ in range(2):
        records = [
            {"run": run, "score": score, "label": actual, "weight": 1 / review_rate[score]}
            for run in range(100)
            for (score, actual), size in population.items()
            for _ in range(rng.binomial(size, review_rate[score]))
        ]
        paths = {"model": "value.run", "label": "value.label", "weight": "value.weight"}
        report = report_of(records, predictions=paths, labels=None, windows=["5m"])
        runs += [view.production for view in views(report)]

    assert np.mean([run.count(3) / run.count(1, 3) for run in runs]) > 0.99, "without weights"
    assert np.mean([run.recall for run in runs]) == pytest.approx(0.7, abs=0.02)
    assert (
        np.mean([lower <= 0.7 <= upper for lower, upper in (r.recall_bounds for r in runs)]) >= 0.9
    )


def test_weights_multiply_and_a_correction_brings_its_own():
    labels = [{"id": 1, "label": 0, "weight": 7}, {"id": 1, "label": 1, "weight": 3, "at": 1}]
    scrape = scrape_of(
        [{"id": 1, "score": 0.9, "weight": 10}],
        labels,
        predictions={"weight": "value.weight"},
        windows=["5m"],
        **WEIGHTED,
    )
    assert scrape.confusion() == (30, 0, 0, 0)
    assert scrape.value("actual_positives") == scrape.value("recall_sample_size") == 1


def test_label_coverage_shows_which_predictions_get_reviewed():
    predictions = [{"id": n, "score": 0.9 if n < 10 else 0.1} for n in range(110)]
    labels = [{"id": n, "label": 1} for n in (0, 1, 2, 3, 50)]
    scrape = scrape_of(predictions, labels, windows=["5m"])
    assert scrape.value("label_coverage_ratio", predicted="positive") == 0.4
    assert scrape.value("label_coverage_ratio", predicted="negative") == 0.01
    assert scrape.value("predicted_positive_ratio") == 10 / 110


def test_provisional_recall_speaks_long_before_the_wait_is_over():
    predictions = [{"id": n, "score": score} for n, score in enumerate([0.9, 0.9, 0.9, 0.1, 0.1])]
    chargebacks = [{"id": n, "label": 1, "at": at} for n, at in enumerate([10, 4000, 4000, 4000])]
    settings = {"missing_label": "negative", "label_wait": "60d", "windows": ["5m"]}
    scrape = scrape_of(predictions, chargebacks, **settings)
    assert math.isnan(scrape.value("recall", threshold="0.5"))
    assert scrape.value("provisional_recall") == 2 / 3
    assert scrape.value("provisional_positives") == 3


def test_label_delays_are_within_two_percent():
    delays = np.random.default_rng(0).lognormal(5, 1, 2000).round(3)
    labels = [{"id": n, "label": 1, "at": delay} for n, delay in enumerate(delays.tolist())]
    scrape = scrape_of([{"id": n, "score": 0.5} for n in range(2000)], labels, windows=["1d"])
    found = [scrape.value(f"label_delay_{name}_seconds") for name in ("median", "p95")]
    assert found == pytest.approx(np.quantile(delays, [0.5, 0.95], method="inverted_cdf"), rel=0.02)


def estimated_and_true_recall(later_scores, later_chance):
    """Learns from a labelled hour in which the chance of a positive is the squared score."""
    rng = np.random.default_rng(0)
    earlier, later = rng.random(10_000), later_scores(rng, 10_000)
    predictions = [{"id": n, "score": score} for n, score in enumerate(earlier.tolist())]
    labels = [{"id": p["id"], "label": rng.random() < p["score"] ** 2} for p in predictions]
    predictions += [{"id": f"l{n}", "score": s, "at": 3600} for n, s in enumerate(later.tolist())]
    scrape = scrape_of(predictions, labels, windows=["5m", "1d"])
    positive = rng.random(len(later)) < later_chance(later)
    return scrape.value("estimated_recall", window="5m"), np.mean(later[positive] > 0.5)


def test_estimates_see_a_changed_population():
    estimated, true = estimated_and_true_recall(lambda rng, n: rng.beta(2, 4, n), np.square)
    assert true < 0.55, "it was 0.875"
    assert estimated == pytest.approx(true, abs=0.03)


def test_estimates_cannot_see_a_changed_concept():
    estimated, true = estimated_and_true_recall(lambda rng, n: rng.random(n), lambda s: 1 - s)
    assert true < 0.3
    assert estimated == pytest.approx(0.875, abs=0.02)


def test_estimates_are_undefined_until_there_is_enough_to_learn_from():
    records = [{"id": n, "score": n / 59, "label": int(n >= 30)} for n in range(60)]
    assert scrape_of(records, records, windows=["5m"]).value("estimated_recall") == 1
    assert math.isnan(scrape_of(records, records[1:], windows=["5m"]).value("estimated_recall"))


def test_the_rounding_of_retracted_weights_never_shows(engine_with):
    def relabelled(first_weights, weight):
        engine, ids = engine_with(windows="5m", **WEIGHTED).advance(0), range(len(first_weights))
        engine.feed([{"id": n, "score": 0.9 if n % 2 else 0.1} for n in ids])
        for weights in (first_weights, [weight] * len(ids)):
            for n in ids:
                engine.feed([], [{"id": n, "label": 1, "weight": weights[n]}]).report()
        return engine.scrape()

    assert math.isnan(relabelled([0.1, 0.1, 0.2, 0.2], 0).value("recall", threshold="0.5"))
    assert relabelled([1e9, *[1.1] * 9], 1.1).value("recall_sample_size") < 10.001
