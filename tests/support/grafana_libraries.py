"""Grafana's own libraries under Node, fetched through npm and cached in the checkout."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import require, unavailable

_SOURCE = Path(__file__).with_name("grafana")
_CACHE = Path(__file__).parents[2] / ".cache" / "npm"


class Shown:
    """What an open dashboard shows. NaN arrives as None, and spaces collapse as on a page."""

    def __init__(self, variables, panels, marks):
        self.variables, self.panels = variables, panels
        self.marks = sorted(map(_collapsed, marks))

    def lines(self, title):
        """The newest value of each line of a chart, by its legend."""
        queries = self._panel(title, "timeseries")["queries"]
        return {_collapsed(one["name"]): one["value"] for series in queries for one in series}

    def table(self, title, kind="table"):
        """The columns by their headings, in order."""
        (columns,) = self._panel(title, kind)["tables"]
        return dict(columns)

    def _panel(self, title, kind):
        (panel,) = (one for one in self.panels if (one["title"], one["type"]) == (title, kind))
        return panel


def _collapsed(text):
    return " ".join(text.split())


@contextmanager
def running_grafana():
    """Gives a function that opens a dashboard, with the variables that a link would set."""
    command = [require("node"), _SOURCE / "open.cjs"]
    env = os.environ | {"NODE_PATH": str(_installed() / "node_modules"), "NODE_ENV": "production"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=env, **pipes) as node:

        def open_dashboard(board, prometheus, chosen=()):
            request = {"board": board, "prometheus": prometheus.url, "chosen": dict(chosen)}
            print(json.dumps(request), file=node.stdin, flush=True)
            shown = json.loads(node.stdout.readline())
            assert "error" not in shown, shown["error"]
            return Shown(**shown)

        yield open_dashboard


def _installed():
    package = _SOURCE / "package.json"
    folder = _CACHE / f"grafana-{hashlib.sha256(package.read_bytes()).hexdigest()[:12]}"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            shutil.copy(package, partial)
            options = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund"]
            command = [require("npm"), "install", *options]
            done = subprocess.run(command, cwd=partial, capture_output=True, text=True, timeout=900)
            if done.returncode:
                unavailable(f"npm could not install Grafana's libraries:\n{done.stderr[-2000:]}")
            partial.rename(folder)
    return folder
