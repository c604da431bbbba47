"""A real Alertmanager with the shipped configuration, and a webhook that keeps what it is sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from ruamel.yaml import YAML

from tests.deploy.promtool import DEPLOY
from tests.support.programs import free_port, require
from tests.support.service import Process


@contextmanager
def _webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def running_alertmanager(folder):
    """Yields the process and its notifications. Only the timers and the receivers are changed."""
    config = YAML(typ="safe").load(DEPLOY / "alertmanager/alertmanager.yml")
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    address = f"127.0.0.1:{free_port()}"
    command = [
        require("prometheus-alertmanager", "alertmanager"),
        f"--config.file={folder / 'alertmanager.yml'}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    with _webhook() as (url, notifications):
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": url}] * (receiver["name"] != "nobody")
        (folder / "alertmanager.yml").write_text(json.dumps(config))
        with Process(command, address, folder) as alertmanager:
            yield alertmanager.await_ready(), notifications
