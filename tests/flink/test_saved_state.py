"""A state that a release saved must open in every later one, and still fit its running job."""

import shutil
from pathlib import Path

import pytest

from streameval.core.types import HOUR
from streameval.state.store import DATABASE
from tests.flink.counts import START, feeding

SAVED = Path(__file__).with_name("saved")
"""Each under `SETTINGS`: three true positives of `de` and two true negatives, at `START`."""
SETTINGS = {"predictions": {"segments": {"country": "value.country"}}}


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_saved_state_opens_and_goes_on(tmp_path, number):
    """The states of the formats 1 and 2 are both of a job of the first format."""
    settings = SETTINGS | {"is_format_1": number < 3}
    (tmp_path / "state").mkdir()
    shutil.copy(SAVED / f"format-{number}.sqlite", tmp_path / "state" / DATABASE)
    with feeding(tmp_path, **settings) as feed:
        scrape = feed.send()
        assert scrape.confusion(window="5m") == (3, 0, 0, 2)
        assert scrape.value("events_total", stream="labels") == 5

        scrape = feed.send(
            feed.cell(4), feed.cell(4, country="de"), *feed.checkpoints(START + HOUR)
        )
    assert scrape.confusion(window="5m") == (0, 0, 0, 0)
    assert scrape.confusion(window="1d") == (4, 0, 0, 2)
    assert scrape.total("segment_confusion", window="1d", segment_value="de") == 4
    of_predictions = scrape.series("predictions") + scrape.series("label_coverage_ratio")
    assert bool(of_predictions) == (number == 3)

    with feeding(tmp_path, **settings) as feed:
        assert feed.send(feed.cell(5)).confusion(window="1d") == (5, 0, 0, 2)
