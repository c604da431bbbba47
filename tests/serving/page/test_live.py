import random
import re
from itertools import takewhile
from types import SimpleNamespace

from playwright.sync_api import expect

from streameval.config.http import BasicAuth, Http
from streameval.demo import stream
from streameval.demo.running import demo_config
from streameval.serving.app import create_app
from streameval.serving.server import listening
from streameval.serving.status import ConfigStatus
from tests.serving.page.hosting import serving, shown_matrix
from tests.serving.page.traffic import SETTINGS, busy_report, counted_by_hand, events, live
from tests.support.evaluating import report_of
from tests.support.service import running_demo


def test_a_refresh_keeps_the_focus_the_slider_and_half_typed_text(site, page):
    earlier = live(report_of(*events(400), **SETTINGS))
    site.show(page, earlier, threshold=0.3)
    advice = page.get_by_role("button", name="Best F1")
    advice.focus()
    site.refresh(page, busy_report())
    expect(page.locator("#headline")).to_contain_text("3,000 outcomes")
    expect(advice).to_be_focused()
    expect(page.get_by_role("slider")).to_have_value("300")
    assert shown_matrix(page) == counted_by_hand("champion", "7", 0.3)

    typed = page.get_by_label("Type a threshold")
    typed.fill("0.")
    site.refresh(page, earlier)
    expect(page.locator("#headline")).to_contain_text("400 outcomes")
    expect(typed).to_have_value("0.")
    expect(typed).to_be_focused()


def test_it_says_when_the_service_is_unreachable_and_recovers(page):
    with serving() as site:
        site.show(page, busy_report())
        site.stop()
        expect(page.get_by_role("status")).to_have_text("Unreachable")
        expect(page.locator("#notices")).to_contain_text("What you see is from")
        assert shown_matrix(page) == counted_by_hand("champion", "7", 0.5)
        site.start()
        expect(page.get_by_role("status")).to_have_text("Live")
        expect(page.locator("#notices")).not_to_contain_text("cannot be reached")


def test_a_link_to_a_model_that_is_gone_shows_no_other_in_its_place(site, page):
    site.show(page, busy_report(), model="champion", version="6")
    expect(page.locator("#notices")).to_contain_text("There is no version “6”")
    expect(page.locator("#headline")).to_be_empty()
    page.get_by_role("button", name="Show what there is").click()
    expect(page.get_by_label("Version")).to_have_value("7")


def test_it_asks_only_for_its_own_urls_and_fits_a_small_phone(site, page):
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.set_viewport_size({"width": 320, "height": 640})
    site.show(page, busy_report())
    expect(page.get_by_role("slider")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert all(response.ok and response.url.startswith(site.url) for response in responses)
    policy = responses[0].headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_a_link_that_holds_the_password_works(page):
    service = SimpleNamespace(
        reports=lambda: [busy_report()], statuses=list, config_status=ConfigStatus()
    )
    http = Http(listen="127.0.0.1:0", basic_auth=BasicAuth(username="wall", password="display"))
    with listening(create_app(service, http), http) as url:
        page.goto(url.replace("//", "//wall:display@"))
        page.get_by_label("Model", exact=True).select_option("challenger")
        expect(page.locator("h1")).to_contain_text("challenger caught")


def test_the_demo_fills_every_part_of_the_page(page, tmp_path):
    with running_demo(tmp_path) as demo:
        page.goto(demo.url)
        expect(page.locator("h1")).to_contain_text("champion caught")
        for part, count in {".trend": 2, ".distribution": 1, "#curves .square": 3}.items():
            expect(page.locator(part)).to_have_count(count)
        expect(page.locator("#segments")).to_contain_text("worst first")
        expect(page.locator("#pipeline")).to_contain_text("Up to date")


def test_three_minutes_into_the_demo_its_chart_holds_the_whole_drop(site, page):
    demo = demo_config("127.0.0.1:0", None, "state", "run").evaluations["tumour_screen"]
    played = takewhile(lambda event: event.time < 180, stream.events(random.Random(0)))
    sent = {stream.PREDICTIONS: [], stream.LABELS: []}
    for event in played:
        if event.value.get("model") != "challenger":
            sent[event.topic].append(event.value | {"at": event.time})
    report = report_of(
        *sent.values(),
        predictions={"model": "value.model"},
        labels={"label": "value.diagnosis == 'malignant'"},
        windows=list(demo.windows),
        threshold=0.4,
    )
    site.show(page, live(report))
    trend = page.locator("#recall .trend")
    for key, healthy in {"Home": True, "End": False}.items():
        trend.press(key)
        recall = float(re.search(r"· ([\d.]+)%", trend.locator(".readout").inner_text())[1])
        assert (recall > 85) is healthy
    expect(page.locator("#recall").get_by_text("points higher")).to_be_visible()
    expect(page.locator(".switch label")).to_have_text(["1m", "5m", "15m"])


def test_back_returns_to_the_linked_view_and_a_drag_is_one_step(site, page):
    site.show(page, busy_report(), model="challenger", version="9", threshold="0.3")
    link, slider = page.url, page.get_by_role("slider")
    page.get_by_label("Model", exact=True).select_option("champion")
    expect(page.locator("h1")).to_contain_text("champion")
    for position in ("100", "150", "200"):
        slider.fill(position)
    page.go_back()
    expect(slider).to_have_value("300")
    page.go_back()
    expect(page.locator("h1")).to_contain_text("challenger")
    expect(page.get_by_label("Version")).to_have_value("9")
    assert page.url == link
    assert shown_matrix(page) == counted_by_hand("challenger", "9", 0.3)
    page.go_forward()
    expect(page.locator("h1")).to_contain_text("champion")


def test_a_frozen_service_leaves_no_numbers_under_another_name(site, page):
    site.show(page, busy_report())
    unanswered = []
    page.route("**/api/**", lambda route: unanswered.append(route))
    with page.expect_request("**/api/**"):
        page.get_by_label("Model", exact=True).select_option("challenger")
    expect(page.get_by_role("status")).to_have_text("Loading")
    expect(page.locator("#recall strong")).to_be_hidden()
    expect(page.locator(".matrix")).to_be_hidden()

    page.route("**/api/**", lambda route: route.abort("timedout"))
    site.refresh(page, busy_report())
    expect(page.get_by_role("status")).to_have_text("Unreachable")
    expect(page.get_by_label("Model", exact=True)).to_have_value("challenger")
    expect(page.locator("#recall, .matrix, .ranking, #headline h1")).to_have_count(0)

    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("h1")).to_contain_text("challenger caught")
    assert shown_matrix(page) == counted_by_hand("challenger", "8", 0.62)
