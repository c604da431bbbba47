"""What a report on files says of them, and of the guesses that were made."""

import re

import numpy as np
from playwright.sync_api import expect

from streameval.serving.page.standalone import render_html
from tests.replay.commands import evaluate, replay, streameval, write
from tests.serving.page.conftest import watched_page
from tests.serving.page.hosting import shown_matrix
from tests.serving.page.test_incidents import reports  # noqa: F401

ROWS = "0.9,1\n0.6,0\n0.3,1\n0.1,0\n" * 5


def report(page, folder, command, *arguments, **files):
    file = folder / "report.html"
    ran = command(folder, *arguments, "--html", file, **files)
    assert ran.status == 0, ran.err
    page.goto(file.as_uri())
    expect(page.locator("#explorer")).to_be_visible()
    return page.locator("main")


def test_many_rejected_rows_stand_at_the_top_with_their_cause(page, tmp_path):
    main = report(page, tmp_path, evaluate, "score,label\n" + ROWS + "high,1\n" * 20)
    notice = main.locator(".notice").first
    expect(notice).to_contain_text("20 of the rows (50.0%) did not count")
    expect(notice).to_contain_text("line 22: score (value.score) is text that is not a number")
    assert notice.bounding_box()["y"] < page.locator("h1").bounding_box()["y"]

    main = report(page, tmp_path, evaluate, "score,label\n" + ROWS * 10 + "high,1\n")
    expect(main).not_to_contain_text("did not count")


def test_several_score_columns_are_named_and_their_rejections_are_a_share_of_rows(page, tmp_path):
    table = "old,new,label\n" + "0.9,0.8,1\n0.1,0.2,0\n" * 9 + "0.9,NA,1\n" * 2
    main = report(page, tmp_path, evaluate, table, "--score", "old", "--score", "new")
    expect(main).to_contain_text("2 of the rows (10.0%) did not count for every model")
    expect(main.locator(".sources dd").last).to_have_text("label label, score old and new")


def test_only_a_threshold_that_was_given_is_called_production(page, tmp_path):
    table = "score,label,shop\n" + ROWS.replace("\n", ",a\n")
    main = report(page, tmp_path, evaluate, table, "--segment=shop")
    expect(main).to_contain_text("score > 0.5, an assumed threshold")
    expect(main).not_to_contain_text(re.compile("production", re.IGNORECASE))

    main = report(page, tmp_path, evaluate, table, "--threshold=0.5")
    expect(main).to_contain_text("Flagged in production when score > 0.5")
    expect(main).not_to_contain_text(re.compile("assumed", re.IGNORECASE))


def test_a_stray_score_does_not_flatten_the_plot(page, tmp_path):
    main = report(page, tmp_path, evaluate, "score,label\n" + ROWS + "-9999,0\n")
    expect(main).to_contain_text("line 22: the score -9999 is far from all others")
    page.get_by_role("slider").fill("250")
    assert 0.1 < float(page.get_by_label("Type a threshold").input_value()) <= 0.3


def test_a_history_opens_on_all_with_its_files_its_period_and_a_chart(page, tmp_path):
    days = np.datetime64("2025-10-01") + np.arange(200)
    files = {
        "p": "id,Risk Score,t\n" + "".join(f"{day},0.9,{day}\n" for day in days),
        "l": "id,label,t\n" + "".join(f"{day},1,{day}\n" for day in days),
    }
    streams = {
        "predictions": {"topic": "p", "score": "value.risk_score", "time": "value.t"},
        "labels": {"topic": "l", "time": "value.t"},
    }
    main = report(page, tmp_path, replay, {"evaluations": {"fraud": streams}}, **files)
    expect(page.locator("h1")).to_contain_text("caught 200 of 200 positives")
    sources = main.locator(".sources")
    expect(sources).to_contain_text(f"{tmp_path / 'p.csv'}, {tmp_path / 'l.csv'}")
    expect(sources).to_contain_text("score risk_score")
    expect(sources).to_contain_text(re.compile("1 Oct 2025.* to 18 Apr 2026"))
    expect(page.locator("#recall")).to_contain_text("Jan 2026")


def test_a_target_with_no_threshold_opens_on_the_threshold_that_meets_it(page, tmp_path, browser):
    table = "score,label\n" + "0.3,1\n0.2,1\n0.25,0\n0.1,0\n" * 100
    answer = "The threshold 0.1 meets a recall of 98%: recall is 100.0% there, and precision 66.7%."
    main = report(page, tmp_path, evaluate, table, "--min-recall=0.98")
    expect(main.locator(".notice h2").first).to_have_text(answer)
    expect(main.locator("#incidents")).to_contain_text("At the assumed threshold")
    expect(main).not_to_contain_text("Failing")
    page.get_by_role("link", name="Try this threshold").click()
    assert shown_matrix(page) == {"tp": 200, "fp": 100, "fn": 0, "tn": 100}
    expect(page.locator("#summary")).to_have_count(0)

    with watched_page(browser, java_script_enabled=False) as preview:
        preview.goto(page.url)
        summary = preview.locator("main").inner_text()
    assert answer in summary
    assert "recall is 0.0% (95% interval 0.0% to 1.9%) and precision is undefined" in summary
    assert "below the floor of 98%" in summary

    main = report(page, tmp_path, evaluate, table, "--min-recall=0.98", "--min-precision=0.9")
    expect(main).to_contain_text("No threshold meets a recall of 98% and a precision of 90%.")
    main = report(page, tmp_path, evaluate, table, "--min-recall=0.98", "--threshold=0.5")
    expect(main.locator("#incidents")).to_contain_text("Failing")
    expect(main.locator("#target")).to_be_empty()


def test_a_report_on_forty_classes_says_why_some_have_no_page(phone, tmp_path):
    names = [f"class_{n:02}" for n in range(40)]
    rows = (",".join("1" if n == own else "0" for n in names) + f",{own}\n" for own in names)
    table, file = ",".join(names) + ",label\n" + "".join(rows), tmp_path / "report.html"
    options = ["--task=multiclass", "--label=label", "--scores", ",".join(names), "--html", file]
    ran = streameval("evaluate", write(tmp_path / "classes.csv", table), *options)
    assert ran.status == 0, ran.err
    phone.goto(file.as_uri())
    expect(phone.locator("#classes")).to_contain_text("a page only for the classes with a link")
    expect(phone.locator(".sources summary")).to_have_text("Show the list")
    expect(phone.locator("h1")).to_be_in_viewport()
    for name, cause in [("class_39", "This report has no page for"), ("x", "There is no class")]:
        phone.goto(f"{file.as_uri()}?class={name}")
        expect(phone.locator("#notices h2")).to_have_text(f"{cause} “{name}”")


def test_a_report_has_its_past_incidents_near_the_top_with_year_and_severity(
    page,
    tmp_path,
    reports,  # noqa: F811
):
    (file := tmp_path / "report.html").write_text(render_html(reports[2:]), encoding="utf-8")
    page.goto(file.as_uri())
    past = page.locator("#past-incidents li")
    expect(past).to_be_in_viewport()
    expect(past).to_contain_text(re.compile("^Critical .*Began about 5 Jan 2026, 0"))
    assert "<img" not in file.read_text(encoding="utf-8").partition("<main")[2]


def test_a_report_has_the_notes_that_the_terminal_gives(page, tmp_path):
    reversed_score = "score,label\n" + "0.1,1\n0.9,0\n0.8,0\n0.3,1\n0.85,1\n" * 100
    ran = evaluate(tmp_path, reversed_score)
    notes = [line.removeprefix("streameval: ") for line in ran.err.splitlines()]
    assert "AUC" in ran.err
    main = report(page, tmp_path, evaluate, reversed_score)
    expect(main.locator("#provenance .line")).to_have_text(notes)

    streams = {"predictions": {"topic": "p"}, "labels": {"topic": "l"}, "windows": ["1h", "1d"]}
    file, files = tmp_path / "empty.html", {"p": "id,score\n1,0.9\n", "l": "id,label\n"}
    ran = replay(tmp_path, {"evaluations": {"fraud": streams}}, "--html", file, **files)
    assert ran.status == 0, ran.err
    page.goto(file.as_uri())
    expect(page.locator("#provenance")).to_contain_text("l.csv has no rows")
    expect(page.locator("#provenance")).to_contain_text("no times, so every window holds all")
