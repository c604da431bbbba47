"""Follows each page of the manual as a reader would: saves its files, and runs its commands.

A YAML block is saved under the name in its first line's comment, or else as `streameval.yaml`.
Configurations are checked as they are written, which opens no connection. Every other command gets
a copy that names only the test's own broker, port and state, so no host in the docs is reached.
"""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from streameval.cli.main import app
from tests.docs import samples
from tests.docs.manual import PAGES, ROOT, blocks, name_of
from tests.support.programs import eventually, require
from tests.support.service import Service, fetch

CANNOT_RUN = {
    r"(\w+=\S+ )*make |python3 -m venv|\. \.venv|pip install": "it installs, or runs the tests",
    r"python -m benchmarks": "it takes minutes on an idle machine",
    r"streameval demo$": "it takes a fixed port; tests/demo runs it on a free one",
    r"docker ": "it needs Docker and the internet",
    r"helm upgrade": "it needs a cluster; tests/deploy installs the chart on an API server",
    r"kafka-\w+\.sh|sql-client\.sh": "the tests have Kafka's and Flink's jars, not their scripts",
    r"kcat ": "it names a broker; the dump that it would write is among the samples",
}
NOT_COMMANDS = {
    "": "output or a diagram",
    "text": "output or a diagram",
    "json": "a part of the state",
    "python": "a part of a module; tests/engine/test_new_aggregate.py runs the whole",
}
BROKER_IN_THE_DOCS, SERVICE_IN_THE_DOCS = "localhost:9092", "http://127.0.0.1:19746/"
NO_BROKER = "broker.invalid:9092"
FRAUD = {
    "predictions": {"topic": "predictions", "time": "value.time"}
    | {"segments": {"country": "value.country"}},
    "labels": {"topic": "labels", "time": "value.time"},
    "examples": 50,
}
"""What a page that shows no configuration of its own takes the reader to have."""


@pytest.fixture(scope="module")
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def kafka(stack, local_broker):
    """Gives the address of a broker with the manual's topics, which starts when first asked for."""

    @cache
    def address():
        broker = stack.enter_context(local_broker())
        samples.fill_topics(broker)
        return broker.bootstrap_servers

    return address


@pytest.fixture(scope="module")
def shared_service(stack, kafka, tmp_path_factory):
    """Likewise gives a service, for the pages that start none."""

    @cache
    def service():
        config = {"kafka": {"bootstrap_servers": kafka()}, "evaluations": {"fraud": FRAUD}}
        return stack.enter_context(Service(config, tmp_path_factory.mktemp("shared"))).await_ready()

    return service


def streameval(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run(*command, given=""):
    result = subprocess.run(command, input=given, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, (command, result.stderr)
    return result.stdout


def shell(line, given=""):
    return run(require("bash"), "-c", line, given=given)


class Reader:
    """Works in the current folder."""

    def __init__(self, kafka, shared_service, stack):
        self.kafka, self.shared_service, self.stack = kafka, shared_service, stack
        self.service = None

    def save(self, text):
        named = re.match(r"# (\S+\.ya?ml)\n", text)
        path = Path(named[1] if named else "streameval.yaml")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        if path.name == "values.yaml":
            run(require("helm"), "template", ROOT / "deploy/helm/streameval", "--values", path)
        elif path.name == "prometheus.yml":
            run(require("promtool"), "check", "config", path)
        elif path.name == "rollout.yaml":
            check_rollout(YAML(typ="safe", pure=True).load(text)["steps"][-1]["analysis"])
        elif path.name == "streameval.yaml":  # A folder's page checks it, once it is whole.
            streameval("check", "--config", path)
            if self.service:
                self.service.configure(self.confined(path, self.kafka()))

    def type(self, line):
        if any(re.match(pattern, line) for pattern in CANNOT_RUN):
            return
        # A quoted argument may hold `|`, so the rest begins at the first bare one.
        command, rest = re.fullmatch(r"((?:'[^']*'|[^'|>#])+)(.*)", line).groups()
        program, *arguments = shlex.split(command)
        if program == "curl":
            eventually(lambda: self.pipe(self.curl(*arguments), rest))
        elif program == "streameval":
            self.pipe(self.streameval(arguments), rest)
        else:
            assert program == "printf", f"teach this test to run {line!r}, or say why it cannot"
            shell(line)

    def pipe(self, output, rest):
        if rest.startswith("| jq"):
            require("jq")
        if rest.startswith(("|", ">")):
            assert "null" not in shell(f"cat {rest}", output).splitlines()

    def curl(self, silent, url):
        assert (silent, url[: len(SERVICE_IN_THE_DOCS)]) == ("-s", SERVICE_IN_THE_DOCS)
        service = self.service or self.shared_service()
        status, text = fetch(f"{service.url}/{url.removeprefix(SERVICE_IN_THE_DOCS)}")
        assert status == 200, text
        return text

    def streameval(self, arguments):
        command = arguments[0]
        if command == "init":
            assert "--config" not in arguments
            arguments[arguments.index(BROKER_IN_THE_DOCS)] = self.kafka()
        elif "--config" in arguments and (command != "check" or "--sample" in arguments):
            place = arguments.index("--config") + 1
            connects = command in ("run", "check")
            config = self.confined(Path(arguments[place]), self.kafka() if connects else NO_BROKER)
            if command == "run":
                service = Service(config, "service", arguments=arguments[place + 1 :])
                self.service = self.stack.enter_context(service).await_ready()
                return ""
            arguments[place] = "confined.yaml"
            Path("confined.yaml").write_text(json.dumps(config, default=str))
        else:
            assert command in ("check", "evaluate"), "it could reach a host that the docs name"
        if command in ("backup", "export"):  # The reader would have a state by now.
            files = "predictions=predictions.jsonl", "labels=labels.jsonl"
            streameval("import", "--config", "confined.yaml", *files)
        return streameval(*arguments)

    def confined(self, path, broker):
        """Only the evaluations of a file or a folder, on this broker."""
        evaluations = {}
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            evaluations |= YAML(typ="safe", pure=True).load(file).get("evaluations", {})
        return {"kafka": {"bootstrap_servers": broker}, "evaluations": evaluations}


def check_rollout(analysis):
    """Argo is not run, so the step is held against the template that it names."""
    template = YAML(typ="safe", pure=True).load(ROOT / "deploy/argo/analysis-template.yaml")
    assert analysis["templates"] == [{"templateName": template["metadata"]["name"]}]
    given, taken = {each["name"] for each in analysis["args"]}, template["spec"]["args"]
    assert {each["name"] for each in taken if "value" not in each} <= given
    assert given <= {each["name"] for each in taken}


def check_query(query):
    rules = {"groups": [{"name": "docs", "rules": [{"record": "query", "expr": query}]}]}
    Path("rules.yml").write_text(json.dumps(rules))
    run(require("promtool"), "check", "rules", "rules.yml")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_a_reader_can_follow(page, kafka, shared_service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in re.findall(r"\${(\w+)}", page.read_text(encoding="utf-8")):
        monkeypatch.setenv(variable, "secret")
    samples.write_files(tmp_path)
    Path("deploy").symlink_to(ROOT / "deploy")
    Path("streameval.yaml").write_text(json.dumps({"evaluations": {"fraud": FRAUD}}))
    with ExitStack() as stack:
        reader = Reader(kafka, shared_service, stack)
        for language, text in blocks(page):
            if language == "yaml":
                reader.save(text)
            elif language == "promql":
                check_query(text)
            elif language == "sh":
                for line in re.sub(r"\\\n|(?<=\|)\n", " ", text).splitlines():
                    reader.type(line)
            else:
                assert language in NOT_COMMANDS
