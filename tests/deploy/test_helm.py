import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from scripts.chart_files import FILES, copy_to
from streameval import __version__
from streameval.config.loading import load_config
from tests.deploy.promtool import DEPLOY, RULES
from tests.support.evaluating import scrape_of
from tests.support.programs import require
from tests.support.prometheus import scraped
from tests.support.service import streameval

CHART = DEPLOY / "helm" / "streameval"
EVERYTHING = ("--values", Path(__file__).with_name("values.yaml"))


def helm(*arguments):
    env = os.environ | {"KUBECONFIG": os.devnull}
    return subprocess.run([require("helm"), *arguments], env=env, capture_output=True, text=True)


def rendered(*arguments, chart=CHART):
    """The objects, by kind and name."""
    done = helm("template", "risk", chart, *arguments)
    assert done.returncode == 0, done.stderr
    objects = filter(None, YAML(typ="safe").load_all(done.stdout))
    return {(one["kind"], one["metadata"]["name"]): one for one in objects}


def pod(*arguments):
    return rendered(*arguments)["StatefulSet", "risk-streameval"]["spec"]["template"]


def saved_config(objects, folder):
    path = folder / "streameval.yaml"
    path.write_text(objects["ConfigMap", "risk-streameval"]["data"][path.name])
    return path


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Gives the configuration as the second pod reads it."""

    def load(*arguments):
        monkeypatch.setenv("KAFKA_PASSWORD", "secret")
        monkeypatch.setenv("HOSTNAME", "risk-streameval-1")
        for variable in pod(*arguments)["spec"]["containers"][0]["env"]:
            assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.name"
            monkeypatch.setenv(variable["name"], "risk-streameval-1")
        return load_config(saved_config(rendered(*arguments), tmp_path))

    return load


@pytest.mark.parametrize("values", [(), EVERYTHING], ids=["defaults", "everything"])
def test_the_chart_lints_and_renders_a_config_that_check_accepts(tmp_path, values):
    linted = helm("lint", "--strict", CHART, *values)
    assert linted.returncode == 0, linted.stdout
    objects = rendered(*values)
    secret = objects.get(("Secret", "risk-streameval-env"), {"data": {}})["data"]
    env = os.environ | {name: base64.b64decode(value).decode() for name, value in secret.items()}
    env["POD_NAME"] = "risk-streameval-0"
    checked = streameval("check", "--config", saved_config(objects, tmp_path), env=env)
    assert checked.returncode == 0, checked.stderr


def test_settings_reach_the_service_as_they_were_typed(loaded):
    config = loaded(*EVERYTHING)
    (fraud,) = config.evaluations.values()
    assert fraud.predictions.where == "value.kind == '{{ card }}'"
    assert (fraud.positive, fraud.threshold) == (("yes", "007"), {"default": 1e-7})
    assert (fraud.max_lateness, fraud.alerts.min_positives) == (0, 0)
    assert config.limits.max_record_bytes == 2**25
    assert (config.http.listen, config.http.basic_auth.username) == ("[::]:19746", "prometheus")

    (container,) = pod(*EVERYTHING)["spec"]["containers"]
    mounts = {mount["name"]: Path(mount["mountPath"]) for mount in container["volumeMounts"]}
    assert config.state_dir.parent == mounts["state"]
    assert Path(container["args"][-1]) == mounts["config"] / "streameval.yaml"
    assert container["image"] == f"streameval:{__version__}"
    secrets = [source["secretRef"]["name"] for source in container["envFrom"]]
    assert secrets == ["registry", "risk-streameval-env"]


@pytest.mark.parametrize(
    ("change", "restarts"),
    [
        ("config.kafka.group_id=x", True),
        ("secrets.env.KAFKA_PASSWORD=x", True),
        ("replicas=3", False),
        ("config.evaluations.fraud.label_wait=2d", False),
    ],
)
def test_a_changed_config_or_secret_restarts_the_pods(change, restarts):
    assert (pod(*EVERYTHING) != pod(*EVERYTHING, "--set", change)) == restarts


def test_each_team_has_a_file_in_a_watched_folder(tmp_path):
    text = (
        "# Ours\nevaluations:\n  spam: {predictions: {topic: mail, label: value.y}, positive: no}\n"
    )
    (tmp_path / "mail.txt").write_text(text)
    values = [
        "--set-file",
        f"configFiles.mail={tmp_path / 'mail.txt'}",
        "--set",
        "configMaps={ads}",
    ]
    values += ["--set", "configFiles.risk.evaluations.fraud.predictions.topic=scores"]
    values += ["--set", "configFiles.risk.evaluations.fraud.labels.topic=chargebacks"]
    for name, file in rendered(*values)["ConfigMap", "risk-streameval"]["data"].items():
        (tmp_path / name).write_text(file)
    assert list(load_config(tmp_path).evaluations) == ["spam", "fraud"]
    assert (tmp_path / "mail.yaml").read_text() == text

    spec = pod(*values)["spec"]
    assert spec["containers"][0]["args"] == ["run", "--watch", "--config", "/etc/streameval"]
    (config,) = (volume["projected"] for volume in spec["volumes"] if volume["name"] == "config")
    assert [source["configMap"]["name"] for source in config["sources"]] == [
        "risk-streameval",
        "ads",
    ]
    assert helm("template", CHART, "--set", "configFiles.streameval=x").returncode != 0


def test_probes_and_scrapes_follow_tls():
    tls = (*EVERYTHING, "--set", "config.http.tls.cert_file=c,config.http.tls.key_file=k")
    (container,) = pod(*tls)["spec"]["containers"]
    probes = [value["httpGet"] for key, value in container.items() if key.endswith("Probe")]
    assert [probe["scheme"] for probe in probes] == ["HTTPS"] * 3
    endpoints = rendered(*tls)["ServiceMonitor", "risk-streameval"]["spec"]["endpoints"]
    assert endpoints == [
        {"port": "http", "scheme": "https", "interval": "15s", "honorLabels": True}
    ]


@pytest.mark.parametrize(
    ("given", "listen"),
    [("[::]:80", "[::]:19746"), ("127.0.0.1:80", "[::]:19746"), ("0.0.0.0:80", "0.0.0.0:19746")],
)
def test_the_pod_listens_where_probes_reach_it(loaded, given, listen):
    assert loaded("--set", f"config.http.listen={given}").http.listen == listen


@pytest.mark.parametrize(
    ("values", "group"),
    [
        ("replicas=1", "streameval"),
        ("replicas=2", "streameval-risk-streameval-1"),
        ("replicas=2,config.kafka=null", "streameval-risk-streameval-1"),
        ("replicas=2,config.kafka.group_id=lag", "lag-risk-streameval-1"),
        ("replicas=2,config.kafka.group_id=${HOSTNAME}.lag", "risk-streameval-1.lag"),
    ],
)
def test_each_replica_has_a_group_of_its_own(loaded, values, group):
    assert loaded("--set", values).kafka.group_id == group


def test_scrapes_find_the_service_after_argo_cd_has_relabelled_it():
    objects = rendered(*EVERYTHING)
    labels = objects["Service", "risk-streameval"]["metadata"]["labels"]
    labels["app.kubernetes.io/instance"] = "the-application"
    wanted = objects["ServiceMonitor", "risk-streameval"]["spec"]["selector"]["matchLabels"]
    assert wanted.items() <= labels.items()
    assert "risk" in wanted.values()


@pytest.mark.parametrize(
    ("values", "kept_as"),
    [((), ""), (("--set", "serviceMonitor.endpoint.honorLabels=false"), "exported_")],
)
def test_a_tag_wins_over_the_labels_that_the_operator_gives_a_target(tmp_path, values, kept_as):
    monitor = rendered(*EVERYTHING, *values)["ServiceMonitor", "risk-streameval"]
    (endpoint,) = monitor["spec"]["endpoints"]
    names = ("service", "container", "endpoint")
    scrape = scrape_of([{"id": 1, "score": 0.9}], tags=dict.fromkeys(names, "checkout"))
    target = scrape, dict.fromkeys(names, "streameval")
    with scraped(tmp_path, target, honor_labels=endpoint["honorLabels"]) as prometheus:
        (labels, _), *_ = prometheus.query("streameval_problem")
    assert [labels[kept_as + name] for name in names] == ["checkout"] * 3


def test_every_object_fits_in_the_annotation_that_kubectl_apply_keeps():
    assert max(len(json.dumps(one)) for one in rendered(*EVERYTHING).values()) < 256 * 2**10


def test_the_charts_files_are_copies_of_the_shipped_ones(tmp_path):
    def contents(folder):
        paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        return {path.relative_to(folder): path.read_bytes() for path in paths}

    copy_to(tmp_path)
    assert contents(FILES) == contents(tmp_path), "run python -m scripts.chart_files"


def packaged(folder):
    assert helm("package", CHART, "--destination", folder).returncode == 0
    return next(folder.glob("*.tgz"))


def without_links(folder):
    """As Flux takes a chart from Git."""

    def links(parent, names):
        return [name for name in names if Path(parent, name).is_symlink()]

    return shutil.copytree(CHART, folder / "streameval", ignore=links)


@pytest.mark.parametrize("lost", ["alerts.yml", "dashboards"])
def test_a_chart_that_has_lost_its_files_says_so(tmp_path, lost):
    chart = without_links(tmp_path)
    (chart / "files" / lost).rename(tmp_path / lost)
    assert f"the chart lacks files/{lost}" in helm("template", chart, *EVERYTHING).stderr


@pytest.mark.parametrize("moved", [packaged, without_links])
def test_the_chart_carries_the_shipped_rules_and_dashboards(tmp_path, moved):
    objects = rendered(*EVERYTHING, chart=moved(tmp_path))
    assert objects["PrometheusRule", "risk-streameval"]["spec"] == YAML(typ="safe").load(RULES)
    carried = {}
    for one in objects.values():
        if one["metadata"]["labels"].get("grafana_dashboard") == "1":
            carried |= one["data"]
    assert carried == {f.name: f.read_text() for f in (DEPLOY / "grafana/dashboards").iterdir()}


def test_a_mistyped_value_is_refused():
    done = helm("template", CHART, "--set", "replicaCount=2")
    assert done.returncode != 0
    assert "replicaCount" in done.stderr
