"""No link is broken: in the manual, or from alerts, messages, the page and the shipped files."""

import re
from typing import get_args
from urllib.parse import urlsplit

import pytest
import typer

from streameval.cli.main import app
from streameval.core.checks.check import Objective
from streameval.engine.problems.problem import ProblemName
from streameval.serving.page.endpoints import ENDPOINTS
from tests.docs.manual import PAGES, ROOT, anchors, links, name_of

SHIPPED = ("streameval", "deploy", "config", "scripts", "benchmarks")
TEXT = {".py", ".js", ".html", ".json", ".yaml", ".yml", ".txt", ".tpl"}


def is_there(folder, link):
    path, _, anchor = link.partition("#")
    target = folder / path
    return target.exists() and (not anchor or anchor in anchors(target))


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_of_the_manual(page):
    """Links to other sites are not followed, since tests reach no other host."""
    own = [link for link in links(page) if not urlsplit(link).scheme]
    own = [page.name + link if link.startswith("#") else link for link in own]
    assert [link for link in own if not is_there(page.parent, link)] == []


def test_the_contents_list_every_page():
    pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"README.md"}
    assert pages - set(links(ROOT / "docs/README.md")) == set()


def test_links_that_the_product_carries():
    files = [path for top in SHIPPED for path in (ROOT / top).rglob("*") if path.suffix in TEXT]
    found = {
        (name_of(file), link)
        for file in files
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", read(file))
    }
    assert len(found) > 20
    assert {(file, link) for file, link in found if not is_there(ROOT, link)} == set()


def test_the_served_runbook_has_every_place_that_an_alert_links_to():
    """`runbook_url` ends in the alert's check or problem, or in the kind of part that fails."""
    places = re.findall(r'id="(\w+)"', read("streameval/serving/page/static/runbook.html"))
    assert {*get_args(Objective), *get_args(ProblemName), "segment", "class"} <= set(places)


def test_the_reference_has_every_command_and_option():
    reference = read("docs/cli.md")
    commands = typer.main.get_command(app).commands
    options = {max(p.opts, key=len) for command in commands.values() for p in command.params}
    words = {*commands, *(option for option in options if option.startswith("--"))}
    assert words - set(re.findall(r"[\w-]+", reference)) == set()


def test_the_reference_has_every_route():
    routes = set(re.findall(r"^## `GET /api/v1/(\S+)`$", read("docs/api.md"), re.MULTILINE))
    served = {re.sub(r"{\w+}", "ID", each.path or each.name) for each in ENDPOINTS}
    assert routes == {"evaluations", *served}
