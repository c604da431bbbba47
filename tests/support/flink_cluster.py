"""Apache Flink as child processes that listen on loopback: a job manager and a task manager."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from tests.support import maven
from tests.support.programs import eventually, free_port

# Flink's own release on PyPI, which holds the distribution's jars.
_DISTRIBUTION = "apache-flink-libraries==2.2.1"
_FILES = Path(__file__).parent / "flink"
_OPENED = ("lang", "net", "io", "nio", "util", "time", "util.concurrent", "util.concurrent.atomic")
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def _distribution():
    folder = maven.CACHE / _DISTRIBUTION.replace("==", "-")
    with (maven.CACHE / "flink-distribution.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = maven.CACHE / "flink-distribution.partial"
            shutil.rmtree(partial, ignore_errors=True)
            install = ["install", "-q", "--no-deps", "--target", partial, _DISTRIBUTION]
            command = [sys.executable, "-m", "pip", *install]
            done = subprocess.run(command, capture_output=True, text=True, timeout=900)
            if done.returncode:
                raise maven.MissingProgramError(
                    f"pip could not fetch Flink:\n{done.stderr[-2000:]}"
                )
            partial.rename(folder)
    return folder / "pyflink"


class Cluster:
    """A session cluster. Raises `MissingProgramError` without Java and Maven.

    Jobs wait for `start_task_manager`, so that the first does not slow the planning of the next.
    `tuned` gives the task manager the optimising compiler, which pays only in a long run. With
    `application`, an entry class and its arguments, the cluster runs that one job.
    """

    def __init__(
        self, *, slots, heap_mb=512, managed_mb=256, tuned=False, environment=None, application=()
    ):
        extras, home = maven.resolve(_FILES / "pom.xml"), _distribution()
        jars = (home / "lib", extras, home / "opt")
        self._classpath = os.pathsep.join(f"{folder}{os.sep}*" for folder in jars)
        self._heap_mb, self._tuned, self._application = heap_mb, tuned, application
        self.folder = Path(tempfile.mkdtemp(prefix="streameval-flink-"))
        self._environment = {**os.environ, **(environment or {}), "FLINK_CONF_DIR": self.folder}
        self.job_manager = self.task_manager = None
        port = free_port()
        self._url = f"http://127.0.0.1:{port}"
        hosts = ["jobmanager.rpc.address", "taskmanager.host", "rest.address", "rest.bind-address"]
        hosts += ["jobmanager.bind-host", "taskmanager.bind-host"]
        hosts += ["sql-gateway.endpoint.rest.bind-address"]
        memory = {"framework.heap.size": 128, "task.heap.size": heap_mb - 128}
        memory |= {"framework.off-heap.size": 128, "task.off-heap.size": 0}
        memory |= {"network.min": 128, "network.max": 128, "managed.size": managed_mb}
        memory |= {"jvm-metaspace.size": 256, "jvm-overhead.min": 192, "jvm-overhead.max": 192}
        settings = {
            **dict.fromkeys(hosts, "127.0.0.1"),
            **{f"taskmanager.memory.{key}": f"{size}m" for key, size in memory.items()},
            "rest.port": port,
            "jobmanager.rpc.port": free_port(),
            "taskmanager.cpu.cores": 2,
            "taskmanager.numberOfTaskSlots": slots,
            "io.tmp.dirs": str(self.folder),
            "web.tmpdir": str(self.folder),
            "execution.checkpointing.dir": (self.folder / "checkpoints").as_uri(),
            "execution.checkpointing.savepoint-dir": (self.folder / "savepoints").as_uri(),
            "heartbeat.interval": "1 s",
            "heartbeat.timeout": "120 s",
            "pekko.ask.timeout": "120 s",
            "pekko.startup-timeout": "120 s",
            "slot.request.timeout": "15 min",
            # An older cluster fails a job at once while it has no task manager.
            "resourcemanager.standalone.start-up-time": "2 h",
            "metrics.fetcher.update-interval": "0 s",
            "restart-strategy.type": "fixed-delay",
            # On a busy machine, one lost task manager can cost a job several attempts.
            "restart-strategy.fixed-delay.attempts": 20,
            "restart-strategy.fixed-delay.delay": "1 s",
        }
        (self.folder / "config.yaml").write_text(json.dumps(settings))

    def __enter__(self):
        entry = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
        arguments = ["--configDir", self.folder]
        if self._application:
            entry = "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint"
            arguments += ["--job-classname", *self._application]
        self.job_manager = self._java("job-manager", 512, entry, *arguments)
        return self

    def __exit__(self, failure, *_):
        self.kill_task_manager()
        self.job_manager.kill()
        self.job_manager.wait()
        if failure:
            print(*(self.log(file.stem) for file in self.folder.glob("*-manager.log")))
        shutil.rmtree(self.folder)

    def start_task_manager(self):
        entry = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
        self.task_manager = self._java(
            "task-manager", self._heap_mb, entry, "--configDir", self.folder, tuned=self._tuned
        )

    def kill_task_manager(self):
        if self.task_manager:
            self.task_manager.kill()
            self.task_manager.wait()

    def submit(self, script):
        """Runs a script in Flink's SQL client, and returns the ids of the jobs that it started."""
        (self.folder / "script.sql").write_text(script, encoding="utf-8")
        (self.folder / "client.log").unlink(missing_ok=True)
        eventually(lambda: self.call("/overview"), 180)
        arguments = ["embedded", "--history", self.folder / "history"]
        arguments += ["-Dexecution.target=remote", "--file", self.folder / "script.sql"]
        client = self._java("client", 768, "org.apache.flink.table.client.SqlClient", *arguments)
        try:
            status = client.wait(600)
        finally:
            client.kill()
        output = self.log("client", last=None)
        assert status == 0 and "[ERROR]" not in output, output[-6000:]
        return re.findall(r"Job ID: (\w{32})", output)

    def stop_with_savepoint(self, job):
        """Returns the savepoint's location."""
        request = self.call(f"/jobs/{job}/stop", {"drain": False})["request-id"]
        outcome = eventually(
            lambda: self.call(f"/jobs/{job}/savepoints/{request}")["operation"], 180
        )
        assert "location" in outcome, outcome
        return outcome["location"]

    def only_job(self):
        jobs = self.call("/jobs")["jobs"]
        assert len(jobs) == 1, jobs
        return jobs[0]["id"]

    def require_running(self, jobs):
        """Raises with the cause if a job has given up, which no waiting would mend."""
        for job in self.call("/jobs")["jobs"]:
            if job["id"] in jobs and job["status"] == "FAILED":
                history = self.call(f"/jobs/{job['id']}/exceptions")["exceptionHistory"]
                raise RuntimeError(history["entries"][0]["stacktrace"])

    def checkpoints(self, job):
        """How many were `completed` and `restored`, among others."""
        return self.call(f"/jobs/{job}/checkpoints")["counts"]

    def call(self, path, body=None):
        if self.job_manager.poll() is not None:
            raise RuntimeError("the job manager has exited")
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(self._url + path, data, timeout=60) as response:
            return {key: value for key, value in json.load(response).items() if value is not None}

    def log(self, name, last=6000):
        text = (self.folder / f"{name}.log").read_text(errors="replace")
        return text[-last:] if last else text

    def _java(self, name, heap_mb, *arguments, tuned=False):
        options = [
            f"-Xmx{heap_mb}m",
            "-XX:MaxDirectMemorySize=512m",
            "-XX:-UsePerfData",
            *(("-XX:+UseParallelGC",) if tuned else _QUICK_START),
            *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED),
            "-Dfile.encoding=UTF-8",
            f"-Djava.io.tmpdir={self.folder}",
            f"-Dlog4j2.configurationFile={_FILES / 'log4j2.properties'}",
            *("-cp", self._classpath),
        ]
        with (self.folder / f"{name}.log").open("ab") as log:
            return subprocess.Popen(
                ["java", *options, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
