"""Fixtures that run the real service and a real Redis, each as a process on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Endpoint:
    """A client of a running service, and its records."""

    def __init__(self, url, log):
        self.url, self.log = url, log
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def events(self, name):
        return _events(self.log, name)


class Server(Endpoint):
    def __init__(self, folder, flags=(), env=None, python=sys.executable):
        log = folder / "server.log"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RATECAST_")}
        command = [python, "-m", "ratecast", "serve", "--port", "0", *map(str, flags)]
        with log.open("wb") as stdout:
            self.process = subprocess.Popen(command, stdout=stdout, env=inherited | (env or {}))
        try:
            wait_until(lambda: _events(log, "ready") or self.process.poll() is not None)
            assert self.process.poll() is None, "the server did not start"
        except BaseException:
            self.process.kill()
            raise
        super().__init__(_events(log, "ready")[0]["url"], log)

    def stop(self):
        self.http.close()
        self.process.terminate()
        return self.process.wait(timeout=60)


class RedisServer:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self._folder = folder
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(self._listening)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _events(log, name):
    whole_lines = log.read_text().split("\n")[:-1]
    return [record for record in map(json.loads, whole_lines) if record["event"] == name]


@pytest.fixture
def serve(tmp_path_factory):
    """Starts `ratecast serve` with the given flags, and stops it after the test."""
    with ExitStack() as stack:

        def start(*flags, env=None):
            server = Server(tmp_path_factory.mktemp("server"), flags, env)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, for tests that do not disturb it."""
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def redis_server(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    redis = RedisServer(tmp_path)
    yield redis
    redis.stop()


@pytest.fixture
def nowcast_body():
    return {
        "statement": "Hiring has cooled and price pressures have faded. The Federal Open Market"
        " Committee decided to lower the target range for the federal funds rate by 1/2 percentage"
        " point to 4-3/4 to 5 percent.",
        "rate_history": [5.33] * 48,
    }
