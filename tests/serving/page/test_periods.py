"""Past periods and incidents in the browser, from the service and from a saved report."""

import io
import json
import re
import time
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from streameval.config.values import instant_text
from streameval.serving.page.standalone import render_html
from tests.replay.commands import evaluate, streameval, write
from tests.serving.page import post_mortem
from tests.serving.page.hosting import shown_matrix
from tests.serving.page.test_accessibility import violations
from tests.serving.page.traffic import live
from tests.support.evaluating import START, Engine, instant
from tests.support.programs import eventually
from tests.support.service import Service
from tests.support.topics import Topics

DAY = 86400
DAYS, FALL = 36, 20


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    """The payments whose labels have come, and the report."""
    rows = post_mortem.payments(DAYS, FALL)
    exclude = [{"from": instant_text(instant(3 * DAY)), "to": instant_text(instant(4 * DAY))}]
    exclude[0]["reason"] = "the <b>labelling</b> job was broken"
    settings = post_mortem.SETTINGS | {"windows": ["1h", "1d"], "exclude": exclude}
    engine = Engine(tmp_path_factory.mktemp("state"), predictions=post_mortem.PATHS, **settings)
    report = engine.feed(*post_mortem.events(rows)).advance(DAYS * DAY).commit().report()
    engine.close()
    return rows[rows.labelled_at < DAYS * DAY + 30], report


@pytest.fixture(params=["service", "report"])
def show(request, page, site, payments, tmp_path):
    """Opens the page with a query, live or as a file with the network off."""
    site.reports, address = [live(payments[1])], site.url
    if request.param == "report":
        (tmp_path / "report.html").write_text(render_html([payments[1]]), encoding="utf-8")
        address = (tmp_path / "report.html").as_uri()
        page.context.set_offline(True)
    return lambda query="": page.goto(f"{address}?{query}")


def expect_counts(page, rows, start, end):
    cells, missed = post_mortem.truth(rows, start, end)
    expect(page.locator("#period .matrix .fn strong")).to_have_text(f"{cells['fn']:,}")
    assert shown_matrix(page) == cells
    lost = page.locator("#money dl > div", has_text="Amount missed").locator("strong")
    expect(lost).to_have_text(f"{missed:,}")


def shown_period(page):
    fields = (page.locator(f"#period-{end}").input_value() for end in ("from", "to"))
    return [pd.Timestamp(text, tz="UTC").timestamp() for text in fields]


def from_incident_to_country(page, rows, start=START):
    incident = page.locator("#past-incidents li", has_text="Recall of version 2 was")
    incident.get_by_role("link", name="Open this incident", include_hidden=True).dispatch_event(
        "click"
    )
    expect(page.locator("#post-mortem")).to_contain_text("Extra misses")
    worst = page.locator("#post-mortem tbody a").first
    expect(worst).to_have_text("BR")
    worst.click()
    expect(page.locator("#headline")).to_contain_text("where country is BR")
    since, until = shown_period(page)
    expect_counts(page, rows[rows.country == "BR"], since - start, until - start)
    return since, until


def test_an_incident_leads_to_the_countrys_counts_and_lost_money(page, show, payments):
    show()
    since, until = from_incident_to_country(page, payments[0])
    assert [since, until] == pytest.approx([START + n * DAY for n in (FALL, FALL + 2)], abs=DAY / 3)
    expect(page.locator("#recall .incident-period").first).to_be_visible()


def test_a_period_is_chosen_by_a_preset_by_dates_and_by_dragging(page, show, payments):
    rows = payments[0]
    show("window=1d")
    page.get_by_label("Past period").select_option("Whole timeline")
    expect_counts(page, rows, 0, DAYS * DAY)
    expect(page.locator("#notices")).to_contain_text("These numbers are not final")
    expect(page.locator("#recall .legend")).to_contain_text("Labels still coming")
    expect(page.locator("#volume .legend")).to_have_text(
        "RolloutExcluded: the <b>labelling</b> job was broken"
    )
    expect(page.locator("#cohorts tbody tr").nth(-2)).to_contain_text("so far")

    page.locator("#period-from").fill("2026-01-10T06:00")
    page.locator("#period-to").fill("2026-01-14T00:00")
    page.keyboard.press("Enter")
    expect_counts(page, rows, 5.25 * DAY, 9 * DAY)
    assert parse_qs(urlsplit(page.url).query)["from"] == ["2026-01-10T06:00:00Z"]
    before = post_mortem.truth(rows, 1.5 * DAY, 5.25 * DAY)[1]
    expect(page.locator("#period tr", has_text="Amount missed")).to_contain_text(f"{before:,}")
    expect(page.locator("#notices")).to_be_empty()

    chart = page.locator("#recall .trend > svg")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    page.mouse.move(box["x"] + 0.21 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.595 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    expect_counts(page, rows, 6 * DAY, 7.5 * DAY)
    page.go_back()
    expect_counts(page, rows, 5.25 * DAY, 9 * DAY)


def test_axe_finds_nothing_and_a_phone_does_not_scroll_sideways(phone, site, axe, payments):
    report = live(payments[1])
    for query in ({"from": START}, {"incident": report.verdicts.incidents[0].id}):
        site.show(phone, report, **query)
        expect(phone.locator("#export")).to_be_visible()
        assert violations(phone, axe) == []
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_wrong_period_or_incident_says_why(page, show):
    for query in ("from=2026-02-01&to=2026-01-10", "from=soon", "from=2030-01-01"):
        show(query)
        expect(page.locator("#notices")).to_contain_text(
            "the timeline holds 2026-01-05T00:00:00Z to"
        )
    show("incident=nothing")
    expect(page.locator("#notices")).to_contain_text("There is no incident")


def test_the_download_is_the_table_of_the_api(page, show, site):
    show("from=2026-01-08")
    page.get_by_label("A row for each").select_option("week")
    page.locator("[name=export_by]").select_option("version,country")
    with page.expect_download() as download:
        page.locator("#export").get_by_text("CSV").click()
    found = pd.read_csv(download.value.path(), dtype={"version": str})
    asked = {"step": "week", "by": "version,country", "from": "2026-01-08"}
    expected = pd.read_json(
        io.StringIO(json.dumps(site.api("timeline", **asked)["rows"])), dtype=False
    )
    assert [*found] == [*expected]
    assert found.start.tolist() == [instant_text(at * 10**6) for at in expected.start]
    exact = [
        c for c in expected if not re.fullmatch(r"start|end|matured|amount_.*(lower|upper)", c)
    ]
    pd.testing.assert_frame_equal(found[exact], expected[exact], check_dtype=False)
    assert found.matured.tolist() == pytest.approx(expected.matured.tolist(), abs=0.03)


@pytest.mark.parametrize("windows", [[], ["--window", "1h"]])
def test_a_report_opens_on_its_whole_period_and_all_its_versions(page, tmp_path, windows):
    rows = post_mortem.payments(days=10, fall_at=99, each_day=30, start=START)
    options = ["--time", "at", "--model-version", "version", "--html", tmp_path / "r.html"]
    assert evaluate(tmp_path, rows.to_csv(index=False), *options, *windows).status == 0
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("#headline")).to_contain_text("All versions")
    assert shown_matrix(page) == post_mortem.truth(rows, 0, 2 * START)[0]
    page.get_by_label("Version").select_option("1")
    cells = post_mortem.truth(rows[rows.version == "1"], 0, 2 * START)[0]
    expect(page.locator(".matrix .tp strong")).to_have_text(str(cells["tp"]))


def test_a_report_sums_the_classes_of_a_period_as_the_service_does(page, site, tmp_path):
    rows = post_mortem.payments(days=6, fall_at=99, each_day=60)
    rows["label"] = rows.country
    rows["given"] = rows.country.where(rows.score < 0.7, "DE")
    paths = {"label": "value.label", "decision": "value.given", "segments": {"v": "value.amount"}}
    engine = Engine(tmp_path / "state", task="multiclass", predictions=paths, labels=None)
    report = (
        engine.feed(rows.assign(amount=rows.amount % 2).to_dict("records"))
        .advance(6 * DAY)
        .report()
    )
    engine.close()
    (tmp_path / "r.html").write_text(render_html([report]), encoding="utf-8")
    site.reports = [live(report)]
    for narrowing in ("", "&class=de", "&segment=v&segment_value=1"):
        texts = []
        for address in (site.url, (tmp_path / "r.html").as_uri()):
            page.goto(f"{address}?from=2026-01-07&to=2026-01-09{narrowing}")
            expect(page.locator("#period table").first).to_be_visible()
            texts.append(page.locator("h1, .figures, #period table, .ranking").all_inner_texts())
        assert texts[0] == texts[1]


def test_a_post_mortem_of_an_imported_quarter_on_real_kafka(page, broker, tmp_path):
    """The fall is so old that the timeline has it only in days."""
    topics, start = Topics(broker), (int(time.time()) // DAY - 91) * DAY
    rows = post_mortem.payments(days=91, fall_at=FALL, start=start)
    come = rows[rows.labelled_at < start + 91 * DAY]
    timed = {"time": "value.at"}
    config = topics.config(
        predictions=post_mortem.PATHS | timed, labels=timed, **post_mortem.SETTINGS
    )
    service = Service(config, tmp_path)
    predictions, labels = post_mortem.events(rows)[0], post_mortem.events(come)[1]
    last_day = [label for label in labels if label["at"] >= start + 90 * DAY]
    earlier = [label for label in labels if label["at"] < start + 90 * DAY]
    files = {topics.predictions: predictions, topics.labels: earlier}
    arguments = [
        f"{topic}={write(tmp_path / f'{topic}.jsonl', own)}" for topic, own in files.items()
    ]
    assert streameval("import", "--config", service.config_file, *arguments).status == 0
    broker.produce(topics.labels, sorted(last_day, key=lambda label: label["at"]))

    monday = (come["at"] // DAY - 4) // 7 * 7 + 4
    weeks = [post_mortem.truth(own, 0, 2 * start)[0] for _, own in come.groupby(monday)]

    def exported_weeks():
        options = ["--step", "week", "--output", tmp_path / "weeks.csv"]
        assert streameval("export", "--config", service.config_file, *options).status == 0
        found = pd.read_csv(tmp_path / "weeks.csv")[[*weeks[0]]]
        return found[found.sum(axis=1) > 0].to_dict("records")

    with service:
        service.await_ready()
        eventually(lambda: exported_weeks() == weeks)
        page.goto(f"http://{service.address}/")
        from_incident_to_country(page, come, start=0)
