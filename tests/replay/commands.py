"""Runs the file commands in this process, through the real entry point."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from streameval.cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def evaluations(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)["evaluations"]

    @property
    def evaluation(self):
        (only,) = self.evaluations
        return only

    @property
    def result(self):
        return self.evaluation["results"][0]

    @property
    def counts(self):
        return cells(self.result)


def cells(result):
    """TP, FP, FN and TN."""
    return tuple(result["confusion"][cell] for cell in ("tp", "fp", "fn", "tn"))


def streameval(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with (
        patch.object(sys, "argv", ["streameval", *map(str, arguments)]),
        patch.object(sys, "excepthook"),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exit,
    ):
        main()
    out.seek(0)
    return Ran(exit.value.code or 0, out.read(), err.getvalue())


def write(path, content):
    """Bytes and text as they are, and a list as JSON Lines."""
    if isinstance(content, list):
        content = "".join(json.dumps(value) + "\n" for value in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def evaluate(folder, content, *options, name="scores.csv", output="json"):
    """The columns are `score` and `label`, unless the options say otherwise."""
    file = write(folder / name, content)
    score = [] if "--score" in options else ["--score", "score"]
    label = [] if any(str(each).startswith("--label") for each in options) else ["--label", "label"]
    defaults = [*score, *label, "--format", output]
    return streameval("evaluate", file, *defaults, *options)


def replay(folder, evaluation, *options, output="json", **topics):
    """Each topic is text, for a CSV file, or a list, for JSON Lines."""
    document = (
        evaluation
        if "evaluations" in evaluation
        else {"evaluations": {"fraud": {"windows": ["all"], **evaluation}}}
    )
    config = write(folder / "config.yaml", json.dumps(document))
    files = [
        f"{topic}={write(folder / (topic + ('.csv' if isinstance(rows, str) else '.jsonl')), rows)}"
        for topic, rows in topics.items()
    ]
    return streameval("replay", "--config", config, "--format", output, *options, *files)
