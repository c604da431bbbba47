"""An incident's numbers: right while labels still come, and the same a year later."""

import pytest

from streameval.state.example_table import ExampleTable
from tests.serving.page import post_mortem
from tests.serving.page.traffic import live
from tests.support.evaluating import START, Engine, instant

HOUR, DAY = 3600, 86400
FALL = 20


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The payments, and by day the report and the ids on disk. The service is killed each time."""
    rows = post_mortem.payments(days=26, fall_at=FALL)
    rows["at"] += 7 * HOUR
    rows["labelled_at"] += 7 * HOUR
    settings = {"examples": 5, "keep_incident_examples": "30d", "windows": ["1h"]}
    folder = tmp_path_factory.mktemp("state")
    engine = Engine(folder, predictions=post_mortem.PATHS, **post_mortem.SETTINGS, **settings)
    engine.feed(*post_mortem.events(rows))
    reports, ids = {}, {}
    for day in (31, 41, 70, 380):
        reports[day] = live(engine.advance(day * DAY).commit().restart().commit().report())
        pages = ExampleTable(engine.evaluator.store.db).between(0, instant(500 * DAY))
        ids[day] = sum(map(len, pages))
    engine.close()
    return rows, reports, ids


def incident_in(site, report, **query):
    site.reports = [report]
    listed = site.api("incidents")["incidents"]
    first = min((each for each in listed if "recall" in each["check"]), key=lambda i: i["since"])
    return site.api(f"incidents/{first['id']}", **query)


@pytest.mark.parametrize("day", [31, 41, 380])
def test_its_numbers_are_those_of_the_labels_that_have_come(site, course, day):
    rows, reports, _ = course
    found = incident_in(site, reports[day], segment="country", segment_value="BR")
    start, end = (found["period"][key] - START for key in ("from", "to"))
    come = rows[(rows.labelled_at < day * DAY + 30) & (rows.country == "BR")]
    cells, missed = post_mortem.truth(come, start, end)
    assert cells.items() <= found["production"].items()
    assert found["money"]["amount_confusion"]["fn"] == missed
    assert found["period"]["settled"] == (day > 31)


def test_it_reads_the_same_when_its_hours_have_merged(site, course):
    rows, reports, _ = course
    fresh, old = (incident_in(site, reports[day]) for day in (41, 380))
    assert fresh["period"]["from"] % DAY or fresh["period"]["to"] % DAY
    for key in ("period", "production", "segments", "money", "before", "extra"):
        assert old[key] == fresh[key]
    assert old["trend"]["fn"] == fresh["trend"]["fn"]

    (countries,) = old["segments"]
    worst = countries["extra_misses"].index(max(countries["extra_misses"]))
    broken = rows[rows.country == "BR"]
    cells, missed = post_mortem.truth(broken, FALL * DAY + 7 * HOUR, (FALL + 2) * DAY + 7 * HOUR)
    assert countries["value"][worst] == "BR"
    assert old["extra"]["misses"] == pytest.approx(0.89 * (cells["tp"] + cells["fn"]), rel=0.25)
    assert old["extra"]["cost"] == pytest.approx(missed, rel=0.25)


def test_its_examples_outlast_the_windows_for_as_long_as_is_asked(site, course):
    rows, reports, ids = course
    found = incident_in(site, reports[41])
    kept = site.api("examples", incident=found["id"])["examples"]
    assert len(kept) == 5
    for example in kept:
        row = rows.loc[int(example["id"])]
        assert (row.label, row.score < 0.5) == (1, True)
        assert found["since"] <= START + row["at"] < found["until"]
    assert site.api("examples", **{"from": found["since"], "to": found["until"]})["examples"]
    assert ids[41] and not ids[70]


def test_an_unknown_incident_says_what_may_be_wrong(site, course):
    site.reports = [course[1][41]]
    assert "keep_timeline" in site.api("incidents/nothing", 404)["error"]
