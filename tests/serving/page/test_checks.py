"""The checks, the new endings and "Not measured" on the page and in a saved report."""

from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streameval.engine.verdicts import Fault
from streameval.serving.page.standalone import render_html
from tests.serving.page.traffic import live
from tests.support.evaluating import START, instant, report_of
from tests.support.screening import HOUR, Screening

EXCLUDED = {"from": "2026-01-05T01:00Z", "to": "2026-01-05T02:00Z", "reason": "<b>job</b> broke"}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Without labels, healthy, stuck, and mended."""
    alerts = {"min_recall": 0.8, "usual_since": "2026-01-05T00:30Z"}
    settings = {"alerts": alerts, "exclude": [EXCLUDED]}
    with closing(Screening(tmp_path_factory.mktemp("checks"), **settings)) as engine:
        found = [engine.play(0.5, labelled=False), engine.play(5.5)]
        return [*map(live, [*found, engine.play(1, stuck_at=0.0), engine.play(3)])]


def check(page, name):
    return page.locator(f"#checks li[data-key={name}]")


def test_each_check_says_how_it_stands_and_why(site, page, reports):
    site.show(page, reports[0])
    expect(check(page, "min_recall")).to_contain_text("Undecidedmin_recallIt has seen no actual")
    site.refresh(page, reports[1])
    listed = site.api("checks", evaluation="fraud")["checks"]
    own = [each["reason"] for each in listed if each["segment"] is None]
    expect(page.locator("#checks li p")).to_have_text(own)
    expect(page.locator("#checks")).to_contain_text("Its segment values have 6 checks: 6 passing.")
    site.refresh(page, reports[2])
    expect(check(page, "scores_stuck").locator(".badge")).to_have_text("Failing")
    stuck = page.locator("#incidents .incident", has_text="commonest score")
    expect(stuck).to_contain_text("Measured on 1,200 predictions.")
    site.show(page, reports[1], segment="shop", segment_value="a")
    expect(page.locator("#checks li > code")).to_have_count(3)


def test_a_saved_report_has_the_checks_and_what_people_have_said(page, reports, tmp_path):
    text = render_html([replace(reports[1], source=None)])
    (tmp_path / "report.html").write_text(text, encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(check(page, "min_recall")).to_contain_text("which meets the floor of 80%.")
    expect(page.locator("#checks .accepted")).to_contain_text(
        [
            "Excluded from 5 Jan 2026, 01:00 to 5 Jan 2026, 02:00: <b>job</b> broke.",
            "A new level was accepted from 5 Jan 2026, 00:30, by usual_since.",
        ]
    )
    assert "to 2026-01-05T02:00:00Z: &lt;b&gt;job&lt;/b&gt; broke</p>" in text


def test_fine_takes_recent_outcomes(site, page, reports):
    named = {"early": reports[0], "healthy": reports[1], "unused": live(report_of(at=HOUR))}
    site.show(page, *(replace(report, name=name) for name, report in named.items()))
    expect(page.locator("#overview .badge")).to_have_text(["No data", "Not measured", "Fine"])
    expect(page.locator("#overview li").nth(1)).to_contain_text("no actual positives")
    expect(page.locator("#overview header")).to_contain_text("none failing, 2 not measured")


@pytest.mark.parametrize(
    ("changes", "badge", "course"),
    [
        ({}, "Critical", "and lasted 60 minutes."),
        ({"ending": "worsened"}, "Critical", "and got worse after 60 minutes."),
        ({"ending": "disproved"}, "Disproved", "It was about the predictions from"),
        ({"ending": "withheld", "until": None}, "Critical", ", and was closed at"),
    ],
)
def test_an_ending_is_told_truly(site, page, reports, changes, badge, course):
    (fall,) = (each for each in reports[3].verdicts.incidents if each.objective == "min_recall")
    verdicts = replace(reports[3].verdicts, incidents=(replace(fall, **changes),))
    site.show(page, replace(reports[3], verdicts=verdicts), window="1d")
    expect(page.locator("#past-incidents .badge")).to_have_text(badge)
    expect(page.locator("#past-incidents li")).to_contain_text(course)
    expect(page.locator("#recall rect.incident-period")).to_have_count(int(badge != "Disproved"))


def test_a_past_problem_is_listed_with_what_it_withheld(site, page, reports):
    since, until = instant(3 * HOUR), instant(4 * HOUR)
    fault = Fault("labels_stopped", "No <b>label", ("precision",), since, since, until)
    site.show(page, replace(reports[1], verdicts=replace(reports[1].verdicts, faults=(fault,))))
    expect(page.locator("#past-incidents li")).to_contain_text(
        "There was no verdict on precision from 03:00 to 04:00."
        "At the time: The labels have stopped. No <b>label"
    )


def test_an_alert_s_link_opens_this_replica_s_incident_or_else_its_version(site, page, reports):
    (stuck,) = (each for each in reports[3].verdicts.incidents if each.objective == "scores_stuck")
    link = {"evaluation": "fraud", "model": "xgb", "version": "1", "check": "scores_stuck"}
    site.show(page, reports[3], **link, since=START + 6 * HOUR + 300)
    expect(page).to_have_url(f"{site.url}?evaluation=fraud&incident={stuck.id}")
    expect(page.locator("#post-mortem")).to_contain_text("commonest score")
    site.show(page, reports[3], **link, since=START + 9 * HOUR)
    expect(page).to_have_url(f"{site.url}?evaluation=fraud&model=xgb&version=1")
