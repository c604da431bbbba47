"""The page as one file that needs no server: its styles, scripts and data are all inside."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from urllib.parse import quote

import msgspec

from streameval.engine.report import Report
from streameval.serving.page.assets import content_security_policy, static_files
from streameval.serving.page.endpoints import ENDPOINTS
from streameval.serving.page.plain import plain_summary
from streameval.serving.page.provenance import Provenance, describe_saved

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
    asked = dict.fromkeys(
        (endpoint, tuple(query.items()))
        for endpoint in ENDPOINTS
        for report in reports
        for query in endpoint.saved_queries(report)
    )
    answers = [
        {"endpoint": each.name, "query": dict(query), "answer": each.answer(reports, dict(query))}
        for each, query in asked
    ]
    listing = describe_saved(reports, provenance)
    document = msgspec.json.encode(listing | {"answers": answers})
    # Without a `<`, no name can end the element that holds it.
    return document.decode().replace("<", r"\u003c")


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
