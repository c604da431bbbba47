"""A real Prometheus on loopback."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

from tests.support.programs import eventually, free_port, require
from tests.support.service import Process


class Prometheus(Process):
    def query(self, expression):
        """The labels and the value of each series."""
        _, text = self.get(f"/api/v1/query?{urlencode({'query': expression})}")
        answer = json.loads(text)
        assert answer["status"] == "success", answer
        return [(one["metric"], float(one["value"][1])) for one in answer["data"]["result"]]


@contextmanager
def running_prometheus(targets, folder, interval="1s", **settings):
    """Scrapes these addresses, each within `interval`. `settings` are top-level keys."""
    config = {
        "global": {"scrape_interval": interval, "evaluation_interval": "1s"},
        "scrape_configs": [{"job_name": "streameval", "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config | settings))
    address = f"127.0.0.1:{free_port()}"
    command = [
        require("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
        f"--web.listen-address={address}",
    ]
    with Prometheus(command, address, folder) as prometheus:
        yield prometheus.await_ready()


@contextmanager
def scraped(folder, *deployments, **job):
    """A Prometheus that has scraped each `Scrape`, under the target labels beside it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            # A scrape that times out on a busy machine marks samples stale, unless they are dated.
            text, now = deployments[int(self.path[1:])][0].text, time.time_ns() // 10**6
            self.wfile.write(re.sub(r"(?m)^\w.*", rf"\g<0> {now}", text).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        targets = [
            {"targets": [address], "labels": {"__metrics_path__": f"/{n}", **labels}}
            for n, (_, labels) in enumerate(deployments)
        ]
        jobs = [{"job_name": "streameval", "static_configs": targets, **job}]
        try:
            with running_prometheus([], folder, scrape_configs=jobs) as prometheus:
                eventually(lambda: len(prometheus.query("up == 1")) == len(deployments))
                yield prometheus
        finally:
            server.shutdown()
