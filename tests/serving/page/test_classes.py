"""The page of a model with several classes, served and saved."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from playwright.sync_api import expect

from streameval.serving.page.standalone import render_html
from tests.serving.page.hosting import shown_matrix
from tests.serving.page.test_accessibility import violations
from tests.serving.page.test_names import MARKUP
from tests.serving.page.traffic import live
from tests.support.evaluating import report_of
from tests.support.service import streameval

QUEUES = ["login", "billing", "other"]
SCORED = {"scores": "value.scores", "segments": {"plan": "value.plan"}}
DECIDED = {"task": "multiclass", "predictions": {"decision": "value.queue"}, "windows": "5m"}


@cache
def tickets():
    """Billing is often taken for other."""
    random, found = np.random.default_rng(1), []
    for number in range(600):
        actual = int(random.integers(3))
        odds = np.exp(random.normal(size=3) + 2.5 * np.eye(3)[actual] + [0, 0, 2 * (actual == 1)])
        scores = (odds / odds.sum()).round(3).tolist()
        event = {"id": f"t{number}", "at": number / 3, "plan": ["free", "paid"][number % 2]}
        found.append(
            event | {"scores": scores, "label": QUEUES[actual], "queue": QUEUES[np.argmax(scores)]}
        )
    return found


@cache
def routing():
    settings = {"task": "multiclass", "classes": QUEUES, "windows": ["5m", "1h"], "examples": 5}
    alerts = {"classes": {"login": {"min_recall": 0.6}}}
    return live(report_of(tickets(), tickets(), predictions=SCORED, alerts=alerts, **settings))


def cells(events):
    return Counter((event["label"], event["queue"]) for event in events)


def against_rest(pairs):
    names = {(True, True): "tp", (False, True): "fp", (True, False): "fn", (False, False): "tn"}
    return dict.fromkeys(names.values(), 0) | Counter(names[pair] for pair in pairs)


@pytest.fixture(params=["served", "saved"])
def show(request, site, page, tmp_path):
    def saved(report):
        (tmp_path / "report.html").write_text(render_html([report]), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())

    return saved if request.param == "saved" else lambda report: site.show(page, report)


def test_from_the_matrix_to_a_confusion_s_examples_and_to_a_class(show, page):
    show(routing())
    # A report opens on its whole period, and only a window has other thresholds.
    page.goto(page.url.partition("?")[0] + "?window=1h")
    counted, support = cells(tickets()), Counter(event["label"] for event in tickets())
    right = sum(counted[name, name] for name in QUEUES)
    expect(page.locator("h1")).to_contain_text(f"right class for {right / 600:.1%} of 600 outcomes")
    recalls = {name: counted[name, name] / support[name] for name in QUEUES}
    expect(page.locator("#recall strong")).to_have_text(f"{np.mean([*recalls.values()]):.1%}")
    expect(page.locator("#recall .trend")).to_be_visible()
    expect(page.locator("#classes tbody th")).to_have_text(sorted(QUEUES, key=recalls.get))
    billing = page.locator(".heat tbody tr").nth(1).locator("td")
    row = [counted["billing", name] for name in QUEUES]
    expect(billing).to_have_text(["<1", *(f"{100 * count / sum(row):.0f}" for count in row[1:])])
    page.get_by_role("radio", name="Counts").check()
    expect(billing).to_have_text([str(count) for count in row])

    expect(page.locator("#commonest tbody tr").first).to_contain_text("billing → other")
    page.get_by_label("Examples of billing taken for other").click()
    ids = [e["id"] for e in tickets() if (e["label"], e["queue"]) == ("billing", "other")]
    expect(page.locator("#examples tbody code")).to_have_text(ids[:-6:-1])

    page.locator("#classes").get_by_role("link", name="billing").click()
    expect(page.locator("h1")).to_contain_text(f"caught {row[1]} of {sum(row)} positives")
    expect(page.locator("#examples h3")).to_have_text(["Missed", "Wrongly predicted"])
    page.get_by_label("Type a threshold").fill("0.2")
    pairs = ((e["label"] == "billing", e["scores"][1] > 0.2) for e in tickets())
    assert shown_matrix(page) == against_rest(pairs)

    page.get_by_role("link", name="All classes").click()
    page.locator("#segments").get_by_role("link", name="paid").click()
    paid = sum(event["label"] == event["queue"] for event in tickets()[1::2])
    expect(page.locator("h1")).to_contain_text(f"{paid / 300:.1%} of 300 outcomes")


def test_the_slider_gives_the_accuracy_of_the_confident(site, page):
    site.show(page, routing())
    for position in (1000, 500):
        page.get_by_label("Share automated").fill(str(position))
        words = page.locator("#automation dd .hint").first.inner_text()
        threshold = float(words.split()[-1]) if position < 1000 else -1
        kept = [e["label"] == e["queue"] for e in tickets() if max(e["scores"]) > threshold]
        assert len(kept) / 600 == pytest.approx(position / 1000, abs=0.01)
        expect(page.locator("#automation strong")).to_have_text(
            [
                "100%" if position == 1000 else f"{len(kept) / 600:.1%}",
                f"{10_000 * sum(kept) // len(kept) / 100:.2f}%",  # Rounded down.
                str(600 - len(kept)),
            ]
        )


def test_the_api_narrows_to_a_class_under_any_spelling_and_to_a_segment_value(site):
    site.reports = [routing()]
    view = site.api("view", **{"class": "LOGIN"})
    assert (view["class"], view["overall"]) == ("login", None)
    assert view["floors"] == {"recall": {"floor": 0.6, "standing": "above"}}
    assert all("login" in (each["actual"], each["predicted"]) for each in view["confusions"])
    assert sum(view["segments"][0]["tp"]) == view["production"]["tp"]
    narrow = site.api("view", segment="plan", segment_value="free", **{"class": "other"})
    expected = against_rest((e["label"] == "other", e["queue"] == "other") for e in tickets()[::2])
    assert {cell: narrow["production"][cell] for cell in expected} == expected
    assert "no class 'sales'" in site.api("view", status=404, **{"class": "sales"})["error"]


def test_a_class_s_advice_is_for_its_own_floor(site, page):
    site.show(page, routing(), **{"class": "login"})
    page.get_by_role("button", name="Recall ≥ 60%").click()
    matrix = shown_matrix(page)
    assert 0.6 <= matrix["tp"] / (matrix["tp"] + matrix["fn"]) < 0.9


def test_a_multilabel_class_opens_at_its_own_threshold(site, page):
    events = [
        {"id": 1, "scores": {"spam": 0.4, "rude": 0.9}, "label": ["spam", "rude"]},
        {"id": 2, "scores": {"spam": 0.35, "rude": 0.4}, "label": ["rude"]},
        {"id": 3, "scores": {"spam": 0.1, "rude": 0.1}, "label": []},
    ]
    settings = {"task": "multilabel", "class_thresholds": {"spam": 0.3}}
    site.show(page, live(report_of(events, events, predictions=SCORED, **settings)))
    expect(page.locator("h1")).to_contain_text("found 66.7% of the true classes in 3 outcomes")
    expect(page.locator(".heat, #automate")).to_have_count(0)
    page.get_by_role("link", name="spam").click()
    expect(page.locator("#headline")).to_contain_text("score > 0.3")
    assert shown_matrix(page) == {"tp": 1, "fp": 1, "fn": 0, "tn": 1}


def test_class_names_stay_text(show, page):
    name = MARKUP.lower()
    events = [{"id": 1, "label": name, "queue": "b"}, {"id": 2, "label": name, "queue": name}]
    show(live(report_of(events, events, examples=1, **DECIDED)))
    expect(page.locator(".heat tbody th")).to_have_text([name, "b"])
    page.locator("#commonest .to-examples").click()
    expect(page.locator("#examples h3")).to_have_text(f"{name} taken for b")
    page.locator("#classes").get_by_role("link", name=name).click()
    expect(page.locator("#overall b")).to_have_text(name)
    expect(page.locator("h1")).to_contain_text("caught 1 of 2 positives")
    assert page.locator("#made").count() == 0


def test_a_thousand_classes_fit_a_phone(site, phone):
    names = [f"a-long-name-of-an-intent-number-{n}" for n in range(1000)]
    pairs = [*zip(names, names, strict=True), *[(names[777], names[5])] * 9, (names[6], names[7])]
    events = [{"id": n, "label": label, "queue": queue} for n, (label, queue) in enumerate(pairs)]
    site.show(phone, live(report_of(events, events, **DECIDED)))
    expect(phone.locator("#classes tbody th")).to_have_count(12)
    expect(phone.locator("#classes tbody th").first).to_have_text(names[777])
    expect(phone.locator(".heat tbody th").last).to_have_text("(970 more)")
    matrix = site.api("view")["confusion_matrix"]
    actual, predicted = (matrix["classes"].index(names[n]) for n in (777, 5))
    assert (matrix["weights"][actual][predicted], np.sum(matrix["weights"])) == (9, len(pairs))
    assert phone.evaluate("document.documentElement.scrollWidth") == 360

    phone.get_by_label("Find a class").fill("NUMBER-999")
    phone.locator("#classes").get_by_role("link", name=names[999]).tap()
    expect(phone.locator("h1")).to_contain_text("caught 1 of 1 positive")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(site, page, axe, scheme):
    page.emulate_media(color_scheme=scheme)
    site.show(page, routing())
    expect(page.locator(".heat")).to_be_visible()
    assert violations(page, axe) == []


def test_before_any_label_the_page_says_why_it_is_empty(site, page):
    settings = {"task": "multiclass", "classes": QUEUES, "predictions": SCORED}
    site.show(page, live(report_of(tickets()[:9], **settings)))
    expect(page.locator("#notices")).to_contain_text("Predictions, but no labels yet")
    site.show(page, *site.reports, **{"class": "login"})
    expect(page.locator("h1")).to_contain_text("has no outcomes")
    site.show(page, *site.reports, **{"class": "sales"})
    expect(page.locator("#notices")).to_contain_text("There is no class “sales”")


def test_evaluate_charts_the_whole_history(page, tmp_path):
    table, file = tmp_path / "tickets.csv", tmp_path / "tickets.html"
    rows = (
        f"2026-01-{day:02},{y},{y if day < 15 else 'a'}\n" for day in range(1, 29) for y in "ab"
    )
    table.write_text("day,y,queue\n" + "".join(row * 100 for row in rows))
    columns = ["--decision", "queue", "--label", "y", "--time", "day"]
    done = streameval("evaluate", table, "--task", "multiclass", *columns, "--html", file)
    assert done.returncode == 0, done.stderr
    page.goto(file.as_uri())
    expect(page.locator("#recall strong")).to_have_text("75.0%")
    page.locator("#recall .trend").focus()
    expect(page.locator("#recall .readout")).to_contain_text("50.0%")
    page.keyboard.press("Home")
    expect(page.locator("#recall .readout")).to_contain_text("100%")
