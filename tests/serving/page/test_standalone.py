import json
import re

import pytest
from playwright.sync_api import expect

from streameval.serving.page import standalone
from streameval.serving.page.standalone import render_html
from tests.serving.page.hosting import shown_matrix
from tests.serving.page.traffic import SETTINGS, counted_by_hand, events
from tests.support.evaluating import report_of
from tests.support.service import streameval


def test_the_saved_file_works_with_no_network(page, tmp_path):
    file, requests = tmp_path / "report.html", []
    file.write_text(render_html([report_of(*events(), **SETTINGS)]), encoding="utf-8")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.get_by_role("status")).to_have_text("Saved report")
    expect(page.locator("h1")).to_contain_text("in the 5 minutes up to 5 Jan 2026")
    expect(page.locator(".card").first).to_have_css("border-radius", "12px")

    page.get_by_label("Model", exact=True).select_option("challenger")
    expect(page.get_by_role("slider")).to_have_value("620")
    page.get_by_role("slider").fill("200")
    assert shown_matrix(page) == counted_by_hand("challenger", "8", 0.2)
    assert requests == [file.as_uri()]

    expect(page).to_have_url(re.compile(r"threshold=0\.2"))
    page.reload()
    assert shown_matrix(page) == counted_by_hand("challenger", "8", 0.2)


def test_evaluate_writes_the_page_with_no_mention_of_time(page, tmp_path):
    table, file = tmp_path / "screen.csv", tmp_path / "screen.html"
    rows = {"0.9,1": 10, "0.9,0": 22, "0.1,1": 8, "0.1,0": 60}
    table.write_text("p,y\n" + "".join(f"{row}\n" * count for row, count in rows.items()))
    done = streameval("evaluate", table, "--score", "p", "--label", "y", "--html", file)
    assert done.returncode == 0, done.stderr
    page.goto(file.as_uri())
    expect(page.locator("h1")).to_contain_text("caught 10 of 18 positives, with 22 false alarms")
    assert shown_matrix(page) == {"tp": 10, "fp": 22, "fn": 8, "tn": 60}
    for timed in ("1970", "Rolling", "typically takes", "window"):
        expect(page.locator("main")).not_to_contain_text(timed)


@pytest.mark.parametrize(
    ("days", "ticks"),
    [
        (400, r"Jan 2025 Jul 2025|Jul 2025 Jan 2026|Jan 2025 Jul 2025 Jan 2026"),
        (150, r"Sept? 2025 Nov 2025( Jan 2026)?"),
        (60, r"\d+ Nov 2025( \d+ (Nov|Dec))+( \d+ Jan 2026)?"),
    ],
)
def test_a_time_axis_over_months_shows_the_year(page, tmp_path, days, ticks):
    joined = [{"at": -3600 * hour, "score": 0.9, "label": 1} for hour in range(24 * days)]
    settings = {"predictions": {"label": "value.label"}, "labels": None, "windows": [f"{days}d"]}
    report = report_of(joined, max_lateness="1000d", **settings)
    (tmp_path / "report.html").write_text(render_html([report]), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    labels = page.locator("#recall text.middle")
    expect(labels.first).to_be_visible()
    assert re.fullmatch(ticks, " ".join(labels.all_text_contents()))


def test_a_full_report_has_the_checks_of_the_serving_version_alone(monkeypatch):
    monkeypatch.setattr(standalone, "_ROOM", 0)
    monkeypatch.setattr(standalone, "_LEAST_SPARE_ROOM", 0)
    cases = [{"id": n, "at": 60 * n, "v": n // 60, "score": 0.9, "label": 1} for n in range(240)]
    report = report_of(cases, cases, predictions={"version": "value.v"}, windows=["all"])
    snapshot = re.search(r'id="snapshot">(.*?)</script>', render_html([report]))[1]
    answers = json.loads(snapshot)["answers"]
    assert [each["query"]["version"] for each in answers if each["endpoint"] == "checks"] == ["3"]
