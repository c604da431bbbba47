from dataclasses import replace

from playwright.sync_api import expect

from tests.serving.page.hosting import amend
from tests.serving.page.traffic import busy_report

RISK, MAIL = {"team": "risk"}, {"team": "mail"}
FALL = {"severity": "critical", "message": "Recall is 41%, under its floor of 70%."}
DIP = {"severity": "warning", "message": "Recall in BR is 43%."}
SILENCE = {"problem": "labels_stopped", "message": "No <b>labels", "withholds": ["precision"]}
FLEET = {
    "ads": {},
    "churn": {"tags": RISK, "problems": [SILENCE]},
    "credit": {"tags": RISK},
    "fraud": {"tags": RISK | {"tier": "1"}, "incidents": [DIP, DIP, FALL]},
    "routing": {"tags": MAIL, "incidents": [DIP]},
}
STOPPED = [{"name": "spam", "tags": MAIL, "fault": "the topic spam-labels does not exist"}]


def show_fleet(site, page, fleet=FLEET, stopped=STOPPED, **query):
    def change(listing):
        listing["stopped"] = stopped
        for evaluation in listing["evaluations"]:
            evaluation |= {"not_measured": None} | fleet[evaluation["name"]]

    amend(page, "evaluations", change)
    site.show(page, *(replace(busy_report(), name=name) for name in fleet), **query)


def test_what_is_failing_comes_first_with_its_cause(site, page):
    show_fleet(site, page)
    expect(page.locator("h1")).to_have_text("4 of 6 evaluations need attention")
    lines = page.locator("#overview li")
    expect(lines.locator("a")).to_have_text(["spam", "fraud", "churn", "routing", "ads", "credit"])
    expect(lines.locator(".badge")).to_have_text(
        ["Stopped", "Failing", "Warning", "Warning", "Fine", "Fine"]
    )
    expect(lines.nth(1)).to_contain_text(FALL["message"] + DIP["message"] + "And 1 more.")
    expect(lines.nth(2)).to_contain_text("No <b>labels")
    expect(lines.last).to_contain_text(f"Recall{site.api('view')['production']['recall']:.1%}")


def test_a_tag_filters_it_and_back_returns_to_it(site, page):
    show_fleet(site, page)
    names = page.locator("#overview a")
    page.get_by_label("Tag").select_option("team=risk")
    expect(names).to_have_text(["fraud", "churn", "credit"])
    page.get_by_role("link", name="churn").click()
    expect(page.locator("h1")).to_contain_text("champion caught")
    expect(page.get_by_label("Evaluation", exact=True)).to_have_value("churn")
    expect(page.locator("#overview")).to_be_hidden()
    page.go_back()
    page.reload()
    expect(names).to_have_text(["fraud", "churn", "credit"])
    page.get_by_label("Tag").select_option(label="Any")
    expect(names).to_have_count(6)


def test_a_stopped_evaluation_shows_its_fault_and_no_other_s_numbers(site, page):
    show_fleet(site, page, evaluation="spam")
    expect(page.get_by_role("status")).to_have_text("Stopped")
    expect(page.locator("#notices")).to_contain_text(STOPPED[0]["fault"])
    expect(page.locator("#recall")).to_have_count(0)
    page.get_by_label("Evaluation", exact=True).select_option(label="All")
    expect(page.locator("#overview li")).to_have_count(6)


def test_it_stands_when_every_evaluation_has_stopped(site, page):
    show_fleet(site, page, fleet={})
    expect(page.locator("#overview a")).to_have_text(["spam"])
    expect(page.locator("#notices")).to_be_empty()


def test_one_evaluation_has_none_and_a_few_have_the_first_under_it(site, page):
    site.show(page, busy_report())
    expect(page.locator("#overview")).to_be_hidden()
    show_fleet(site, page, fleet={"fraud": {}, "ads": {}}, stopped=[])
    expect(page.locator("#overview h2")).to_have_text("2 evaluations, none failing")
    expect(page.locator("h1")).to_contain_text("champion caught")
    page.get_by_label("Model", exact=True).select_option("challenger")
    expect(page).to_have_url(f"{site.url}?evaluation=fraud&model=challenger")


def test_a_refused_file_is_named_even_beside_one_evaluation(site, page):
    refused = [{"name": "ads.yaml", "problem": "ads.yaml is left out: line 3: <b>"}]
    amend(page, "evaluations", lambda listing: listing.update(refused_files=refused))
    site.show(page, busy_report())
    expect(page.locator("#overview li").first).to_contain_text(refused[0]["problem"])
