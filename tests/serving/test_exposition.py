import re
import subprocess
from types import SimpleNamespace

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from scripts import metric_reference
from streameval.serving.rendering import render
from tests.serving import golden
from tests.support.evaluating import scrape_of
from tests.support.programs import require
from tests.support.scrape import Scrape


def test_the_scrape_is_the_saved_one():
    assert golden.scrape() == golden.GOLDEN.read_text(), "if meant, run `make generated`"


def test_promtool_has_no_complaint():
    lint = [require("promtool"), "check", "metrics"]
    linted = subprocess.run(lint, input=golden.scrape(), capture_output=True, text=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")


def test_the_reference_page_is_current():
    assert metric_reference.PAGE.read_text() == metric_reference.page(), "run `make generated`"


def with_sorted_labels(line):
    if line.startswith("#") or "{" not in line:
        return line
    name, labels, value = re.fullmatch(r"(\w+)\{(.*)\} (\S+)", line).groups()
    pairs = sorted(re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels))
    return f"{name}{{{','.join(map('='.join, pairs))}}} {value}"


def test_users_text_stays_text_and_is_written_as_prometheus_client_would():
    names = ['a"} 1\nstreameval_recall{x="', "back\\slash\\n", "{0} %s é 🙂"]
    predictions = [{"id": 1, "score": 0.9, "name": name} for name in names]
    paths = {"model": "value.name", "segments": {names[0]: "value.name"}}
    scrape = scrape_of(predictions, [{"id": 1, "label": 1}], predictions=paths, windows="5m")
    found = [series.labels for series in scrape.series("segment_recall")]
    assert {(s["model"], s["segment"], s["segment_value"]) for s in found} == {
        (name, names[0], name) for name in names
    }

    families = SimpleNamespace(collect=lambda: text_string_to_metric_families(scrape.text))
    ours, theirs = scrape.text.splitlines(), generate_latest(families).decode().splitlines()
    assert [*map(with_sorted_labels, ours)] == theirs


def test_a_scrape_of_no_evaluation_names_the_release():
    assert [sample.name for sample in Scrape(render([])).samples] == ["streameval_build_info"]
