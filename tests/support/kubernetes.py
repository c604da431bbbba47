"""A real Kubernetes API server on loopback. With no kubelet, pods are admitted and stay Pending."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import trustme

from tests.support.programs import eventually, free_port, require
from tests.support.service import Process


class Cluster:
    """Its clients know this server alone, whatever kubeconfig the developer has."""

    def __init__(self, folder, kubeconfig):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HELM", "KUBE"))}
        self._env = inherited | {"HOME": str(folder), "KUBECONFIG": str(kubeconfig)}

    def run(self, program, *arguments, text=None):
        command = [require(program), *map(str, arguments)]
        done = subprocess.run(command, env=self._env, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def create(self, manifest):
        self.run("kubectl", "create", "--filename=-", text=json.dumps(manifest))

    def get(self, kind, namespace):
        listed = self.run("kubectl", "get", kind, "--namespace", namespace, "--output=json")
        return json.loads(listed.stdout)["items"]


@contextmanager
def running_cluster(folder):
    etcd, api_server, controllers = map(
        require, ("etcd", "kube-apiserver", "kube-controller-manager")
    )
    store, peer, api = (f"127.0.0.1:{free_port()}" for _ in range(3))
    kubeconfig = _write_credentials(folder, api)
    etcd_flags = {
        "data-dir": folder / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": f"http://{store}",
        "advertise-client-urls": f"http://{store}",
        "listen-peer-urls": f"http://{peer}",
        "initial-advertise-peer-urls": f"http://{peer}",
        "initial-cluster": f"default=http://{peer}",
    }
    api_flags = {
        "etcd-servers": f"http://{store}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": api.rpartition(":")[2],
        "tls-cert-file": folder / "server.pem",
        "tls-private-key-file": folder / "key.pem",
        "token-auth-file": folder / "tokens.csv",
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "10.0.0.0/24",
        "service-account-issuer": f"https://{api}",
        "service-account-key-file": folder / "server.pem",
        "service-account-signing-key-file": folder / "key.pem",
    }
    controller_flags = {
        "kubeconfig": kubeconfig,
        "controllers": "statefulset,serviceaccount",
        "leader-elect": "false",
        "secure-port": 0,
    }
    cluster = Cluster(folder, kubeconfig)
    with ExitStack() as stack:

        def start(program, name, flags):
            command = [program, *(f"--{flag}={value}" for flag, value in flags.items())]
            stack.enter_context(Process(command, name, folder))

        start(etcd, "etcd", etcd_flags)
        start(api_server, "api-server", api_flags)
        eventually(lambda: cluster.run("kubectl", "get", "--raw=/readyz"))
        start(controllers, "controllers", controller_flags)
        yield cluster


def _write_credentials(folder, address):
    """A certificate and an administrator's token, for this run alone. Gives their kubeconfig."""
    authority, token = trustme.CA(), secrets.token_hex()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "server.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": f"https://{address}", "certificate-authority": str(folder / "ca.pem")}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path = folder / "kubeconfig"
    path.touch(0o600)
    path.write_text(json.dumps(kubeconfig))
    return path
