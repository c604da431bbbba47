"""The checks and comparisons on a job's counts."""

import pytest

from streameval.core.types import HOUR, MINUTE
from tests.flink.counts import START, feeding


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_segments_fall_is_found_in_the_counts(tmp_path, is_format_1):
    by_country = {"segments": {"country": "value.country"}}
    with feeding(tmp_path, is_format_1, predictions=by_country) as feed:
        cells = []
        for at in range(START - 3 * HOUR, START, MINUTE):
            small = (0, 2) if at > START - HOUR else (2, 0)
            for country, (caught, missed) in {
                "DE": (90, 10),
                "IS": small,
                None: (90 + small[0], 10 + small[1]),
            }.items():
                counts = {0.9: caught, 0.1: missed}.items()
                for score, cases in counts:
                    cells += feed.outcomes(cases, at=at, score=score, country=country)
        scrape = feed.send(*cells, *feed.checkpoints(START))
    (since,) = scrape.series("check_since_timestamp_seconds", check="max_recall_drop")
    assert since.labels["segment_value"] == "IS"
    assert abs(1e6 * since.value - (START - HOUR)) <= 5 * MINUTE


def test_a_canary_is_compared_over_the_period_in_which_both_served(tmp_path):
    named = {"model": "value.model"}
    with feeding(tmp_path, predictions=named, compare={"metrics": ["recall"]}) as feed:
        feed.send(*feed.checkpoints(START))
        cells = []
        for at in range(START - 3 * HOUR, START, MINUTE):
            caught = {"old": 90, "new": 80} if at > START - HOUR else {"old": 50}
            for model, count in caught.items():
                counts = {0.9: count, 0.1: 100 - count}.items()
                for score, cases in counts:
                    cells += feed.outcomes(cases, at=at, score=score, model=model)
        scrape = feed.send(*cells)
    assert scrape.value("difference", model="new", metric="recall") == pytest.approx(-0.1)
    assert scrape.value("comparison_verdict", model="new", verdict="worse") == 1
