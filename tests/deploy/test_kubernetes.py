"""The chart on a real API server, in namespaces that enforce the `restricted` policy."""

import json
from itertools import count
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.deploy.test_helm import CHART, EVERYTHING
from tests.support.kubernetes import running_cluster
from tests.support.programs import eventually

RELEASED = sorted(Path(__file__).with_name("released").glob("*.tgz"))
"""Each release's chart, as `helm package` wrote it. Add one with each release, and change none."""
IMPORTS = ("--set-json", 'history.imports=[{"files": ["scores=/history/scores.parquet"]}]')
_NAMESPACES = (f"team-{n}" for n in count())


def operators_kind(kind):
    """Lets the API server store one of the Prometheus Operator's objects, unchecked."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": anything}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("kubernetes")) as running:
        for kind in ("ServiceMonitor", "PrometheusRule"):
            running.create(operators_kind(kind))
        running.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        yield running


class Namespace:
    def __init__(self, cluster):
        self._cluster, self._name = cluster, next(_NAMESPACES)
        policy = {"pod-security.kubernetes.io/enforce": "restricted"}
        for kind, metadata in {
            "Namespace": {"name": self._name, "labels": policy},
            "ServiceAccount": {"name": "streameval", "namespace": self._name},
        }.items():
            cluster.create({"apiVersion": "v1", "kind": kind, "metadata": metadata})

    def helm(self, *arguments):
        return self._cluster.run("helm", *arguments, "--namespace", self._name).stdout

    def get(self, kind):
        return self._cluster.get(kind, self._name)

    def admitted_pods(self):
        """The specs of the present revision. A Pending pod is never replaced, so it is deleted."""

        def check():
            (owner,) = self.get("statefulsets")
            assert owner["status"]["observedGeneration"] == owner["metadata"]["generation"]
            old = f"--selector=controller-revision-hash!={owner['status']['updateRevision']}"
            self._cluster.run("kubectl", "delete", "pods", old, "--namespace", self._name)
            pods = self.get("pods")
            assert len(pods) == owner["spec"]["replicas"], [
                e["message"] for e in self.get("events")
            ]
            revisions = {pod["metadata"]["labels"]["controller-revision-hash"] for pod in pods}
            assert revisions == {owner["status"]["updateRevision"]}
            return [pod["spec"] for pod in pods]

        return eventually(check, timeout_s=30)

    def claims(self):
        return {claim["metadata"]["uid"] for claim in self.get("persistentvolumeclaims")}


@pytest.fixture
def namespace(cluster):
    return Namespace(cluster)


def objects(manifests):
    return list(filter(None, YAML(typ="safe").load_all(manifests)))


@pytest.mark.parametrize("values", [(), EVERYTHING], ids=["defaults", "everything"])
@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
def test_a_release_is_upgraded_and_rolled_back_on_the_same_claims(namespace, released, values):
    namespace.helm("install", "risk", released, *values)
    pods, claims = namespace.admitted_pods(), namespace.claims()
    assert len(claims) == len(pods) == (2 if values else 1)

    # This keeps the old chart's defaults, and knows no value that the chart has gained since.
    namespace.helm("upgrade", "risk", CHART, "--reuse-values")
    fresh = namespace.helm("template", "risk", CHART, *values)
    assert objects(namespace.helm("get", "manifest", "risk")) == objects(fresh)
    namespace.helm("upgrade", "risk", CHART, "--reuse-values", *IMPORTS)
    assert all(len(pod["initContainers"]) == 1 for pod in namespace.admitted_pods())

    namespace.helm("rollback", "risk", "1")
    assert namespace.admitted_pods() == pods
    assert namespace.claims() == claims


@pytest.mark.parametrize(
    ("kind", "source", "added"),
    [
        ("persistentVolumeClaim", {"claimName": "exports"}, {"readOnly": True}),
        ("csi", {"driver": "buckets.example.com"}, {"readOnly": True}),
        ("configMap", {"name": "exports", "defaultMode": 0o444}, {}),
    ],
)
def test_the_volume_of_history_is_read_only_so_that_fs_group_spares_its_files(
    namespace, kind, source, added
):
    volume = f"history.volume={json.dumps({kind: source})}"
    namespace.helm("install", "risk", CHART, *EVERYTHING, *IMPORTS, "--set-json", volume)
    for pod in namespace.admitted_pods():
        assert {"name": "history", kind: source | added} in pod["volumes"]


@pytest.mark.parametrize("name", ["2nd-line", "risk.eu"])
def test_a_name_that_kubernetes_would_refuse_leaves_nothing_behind(namespace, name):
    with pytest.raises(AssertionError, match="must start with a letter and hold no dot"):
        namespace.helm("install", name, CHART)
    assert namespace.get("secrets,services,statefulsets") == []


@pytest.mark.parametrize("name", ["a" * 40 + "-" + "b" * 12, "a" * 42 + "-streameval", "no"])
def test_the_longest_names_and_one_that_yaml_misreads_get_their_pods(namespace, name):
    namespace.helm("install", name, CHART, *EVERYTHING)
    assert len(namespace.admitted_pods()) == 2
