"""The page as one file that needs no server: its styles, scripts and data are all inside."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import chain
from urllib.parse import quote

import msgspec

from streameval.engine.report import Report
from streameval.serving.page.assets import content_security_policy, static_files
from streameval.serving.page.endpoints import ENDPOINTS, Query
from streameval.serving.page.plain import plain_summary
from streameval.serving.page.provenance import Provenance, describe_saved
from streameval.serving.page.saved import describe_steps, needed, opening, spare
from streameval.serving.page.summaries import summary_of

_ROOM, _LEAST_SPARE_ROOM = 4_000_000, 500_000
"""In bytes, for one evaluation. With the page itself, a report then still goes by mail."""
_LINKS = re.compile(r"<!-- files -->.*<!-- /files -->", re.DOTALL)
_NO_SCRIPT = re.compile(r"<noscript>.*</noscript>")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from ("\./[\w-]+\.js");', re.MULTILINE)
_DYNAMIC_IMPORT = re.compile(r'\bimport\(("\./[\w-]+\.js")\)')
_MODULE_NAME = re.compile(r'"\./([\w-]+\.js)"')
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def render_html(
    reports: Sequence[Report], provenance: Mapping[str, Provenance] | None = None
) -> str:
    """The page of these reports, to be written as UTF-8. `provenance` is by evaluation."""
    files = static_files()
    page, style, script = files["index.html"], files["page.css"], _one_module(files)
    policy = content_security_policy(script=_digest(script), style=_digest(style), img="data:")
    snapshot = _snapshot(reports, provenance or {})
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<link rel="icon" href="data:image/svg+xml,{quote(files["icon.svg"])}">\n'
        f"<style>{style}</style>\n"
        f'<script type="application/json" id="snapshot">{snapshot}</script>\n'
        f'<script type="module">{script}</script>'
    )
    page = _NO_SCRIPT.sub(lambda _: plain_summary(reports, provenance or {}), page)
    return _LINKS.sub(lambda _: head, page)


def _snapshot(reports: Sequence[Report], provenance: Mapping[str, Provenance]) -> str:
    listing, summaries, answers = describe_saved(reports, provenance), [], []
    for report, evaluation in zip(reports, listing["evaluations"], strict=True):
        own = provenance.get(report.name)
        first = opening(report, own.chosen if own else None)
        steps = msgspec.json.encode(describe_steps(report))
        evaluation |= {"opening": first, "steps": msgspec.Raw(steps)}
        summaries += [summary_of(report, first)] if first else []
        answers += _answers(reports, report, first, room=_ROOM - len(steps))
    answers.append(_encoded("summaries", {}, {"summaries": summaries}))
    document = msgspec.json.encode(listing | {"answers": answers})
    # Without a `<`, no name can end the element that holds it.
    return document.decode().replace("<", r"\u003c")


def _answers(
    reports: Sequence[Report], report: Report, first: Query, room: int
) -> list[msgspec.Raw]:
    """Each is encoded at once, since as objects they would take many times the memory."""
    endpoints, found = {endpoint.name: endpoint for endpoint in ENDPOINTS}, {}

    def save(name: str, query: Query) -> int:
        if (key := (name, *sorted(query.items()))) in found:
            return 0
        found[key] = _encoded(name, query, endpoints[name].answer(reports, query))
        return len(found[key])

    own = ((each.name, query) for each in ENDPOINTS for query in each.saved_queries(report))
    room -= sum(save(*asked) for asked in chain(own, needed(report, first)))
    room = max(room, _LEAST_SPARE_ROOM)
    for asked in spare(report, first):
        if (room := room - save(*asked)) < 0:
            break
    return [*found.values()]


def _encoded(endpoint: str, query: Query, answer: object) -> msgspec.Raw:
    return msgspec.Raw(
        msgspec.json.encode({"endpoint": endpoint, "query": query, "answer": answer})
    )


def _one_module(files: dict[str, str]) -> str:
    """Each module in a scope of its own, after those that it imports."""
    scripts = sorted(name for name in files if name.endswith(".js"))
    order = TopologicalSorter({name: _MODULE_NAME.findall(files[name]) for name in scripts})
    scopes = (_scope(name, files[name]) for name in order.static_order())
    return f"const modules = {{}};\n{''.join(scopes)}"


def _scope(name: str, source: str) -> str:
    exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
    body = _IMPORT.sub(lambda m: f"const {m[1].replace(' as ', ': ')} = modules[{m[2]}];", source)
    body = _EXPORT.sub(r"\1", _DYNAMIC_IMPORT.sub(r"modules[\1]", body))
    return f'modules["./{name}"] = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n'


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
