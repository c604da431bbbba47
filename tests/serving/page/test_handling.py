"""What a reader has opened, typed or focused, and the page on small screens and on paper."""

import re
from dataclasses import replace
from functools import cache

import pytest
from playwright.sync_api import expect

from tests.serving.page.hosting import shown_matrix
from tests.serving.page.test_classes import routing
from tests.serving.page.test_incidents import reports  # noqa: F401
from tests.serving.page.traffic import SETTINGS, busy_report, counted_by_hand, events, live
from tests.support.evaluating import report_of

QUEUES = [f"support.billing.refunds.queue_{n:02}" for n in range(40)]
# The page's own words that a line break splits. Users' names, in `bdi` and `code`, may be split.
SPLIT_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest("bdi, code, script, style")) continue;
    for (const { 0: word, index } of text.data.matchAll(/[A-Za-z]+|[\\d.,]+%?/g)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) split.push(word);
    }
  }
  return split;
}"""
SMALL_TARGETS = """() => [...document.querySelectorAll("a, summary, button")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().height < 24)
  .map((each) => each.textContent)"""


@cache
def many_classes():
    rows = [
        {"id": n, "label": QUEUES[n % 40], "queue": QUEUES[(n + (n % 7 == 0)) % 40]}
        for n in range(800)
    ]
    return live(report_of(rows, rows, task="multiclass", predictions={"decision": "value.queue"}))


def with_ended_incidents(report, count):
    ended = next(each for each in report.verdicts.incidents if each.resolved_at)
    return replace(report, verdicts=replace(report.verdicts, incidents=(ended,) * count))


def test_a_refresh_keeps_what_is_open_focused_and_typed(site, page, reports):  # noqa: F811
    site.show(page, with_ended_incidents(reports[2], 8))
    page.get_by_text("3 older").click()
    site.refresh(page, with_ended_incidents(reports[2], 9))
    expect(page.locator("details[open] summary")).to_have_text("4 older")

    def shops(*worst_first):
        rows = [
            {"id": f"{shop}{n}", "shop": shop, "label": 1, "score": float(n < 5 * place)}
            for place, shop in enumerate(worst_first)
            for n in range(20)
        ]
        return live(report_of(rows, rows, predictions={"segments": {"shop": "value.shop"}}))

    site.show(page, shops(*"abc"))
    links = page.locator("#segments a")
    links.get_by_text("a").locator("..").focus()
    for order in ("cba", "bac", "acb"):
        site.refresh(page, shops(*order))
        expect(links).to_have_text([*order])
        expect(page.locator(":focus")).to_have_text("a")

    typed = page.get_by_label("Type a threshold")
    typed.fill("")
    typed.press_sequentially("0.")
    site.refresh(page, shops(*"abc"))
    expect(links).to_have_text([*"abc"])
    expect(typed).to_have_value("0.")


def test_the_focus_the_scroll_position_and_the_search_follow_the_view(site, page):
    site.show(page, busy_report())
    link = page.locator("#segments").get_by_role("link", name="BR")
    link.focus()
    scrolled = page.evaluate("scrollY")
    assert scrolled > 500
    page.keyboard.press("Enter")
    expect(page.locator("#narrowing")).to_be_visible()
    expect(page.locator("main")).to_be_focused()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == scrolled

    site.show(page, many_classes())
    search = page.get_by_role("searchbox")
    search.press_sequentially("_07")
    expect(page.locator("#classes tbody tr")).to_have_count(1)
    # The address follows the typing only after a moment.
    page.wait_for_url(lambda url: url.endswith("find=_07"))
    page.go_back()
    expect(search).to_have_value("")
    page.go_forward()
    expect(search).to_have_value("_07")


def test_a_threshold_typed_key_by_key_changes_nothing_until_it_is_whole(site, page):
    site.show(page, busy_report())
    typed = page.get_by_label("Type a threshold")
    for text, threshold in [("1.5", 0.5), ("0.35", 0.35)]:
        typed.select_text()
        typed.press_sequentially(text)
        assert shown_matrix(page) == counted_by_hand("champion", "7", 0.5)
        typed.press("Enter")
        assert shown_matrix(page) == counted_by_hand("champion", "7", threshold)
        assert ("1.5 is outside" in page.locator("#remark").inner_text()) == (text == "1.5")


def test_any_cell_of_a_large_heat_map_can_be_read_by_touch_and_on_paper(site, phone, page):
    site.show(phone, many_classes())
    matrix = site.api("view")["confusion_matrix"]
    row = phone.locator(".heat tbody tr").nth(28)
    name, weight = matrix["classes"][28], matrix["weights"][28][28]
    phone.locator(".scrolling").evaluate("box => box.scrollIntoView()")
    row.locator("td").nth(28).evaluate(
        "cell => cell.scrollIntoView({block: 'nearest', inline: 'end'})"
    )
    row.locator("td").nth(28).tap()
    expect(phone.locator("#picked-cell")).to_be_in_viewport()
    expect(phone.locator("#picked-cell")).to_contain_text(f"{name} → {name}: {weight}, ")
    expect(row.locator("th")).to_be_in_viewport(ratio=0.95)
    expect(phone.locator(".heat thead th").nth(28)).to_be_in_viewport(ratio=0.95)
    assert row.locator("th").evaluate("name => name.scrollWidth <= name.clientWidth")

    page.set_viewport_size({"width": 718, "height": 1000})  # A4, within its margins.
    page.emulate_media(media="print")
    site.show(page, many_classes())
    expect(page.locator(".heat td.right").first).to_have_text(re.compile(r"^\d+$"))
    expect(page.locator(".heat td.right").first).not_to_have_css("font-size", "0px")
    expect(page.locator(".heat-key")).to_be_visible()
    assert page.locator(".scrolling").evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.parametrize("width", [320, 412])
def test_a_phone_has_whole_words_and_targets_that_a_finger_can_hit(site, phone, reports, width):  # noqa: F811
    phone.set_viewport_size({"width": width, "height": 740})
    floors = {"alerts": {"min_recall": 0.7, "min_precision": 0.555}}
    fraud = live(report_of(*events(600), **SETTINGS | floors, examples=5))
    for shown in (
        [fraud],
        [reports[1]],
        [with_ended_incidents(reports[2], 8)],
        [routing(), replace(reports[2], name="shops")],
        [many_classes()],
    ):
        site.show(phone, *shown)
        expect(phone.locator("#recall")).to_be_visible()
        assert phone.evaluate(SPLIT_WORDS) == []
        assert phone.evaluate(SMALL_TARGETS) == []
        assert phone.evaluate("document.documentElement.scrollWidth") == width
