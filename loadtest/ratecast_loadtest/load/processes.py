"""The other programs that the load suites run, each on a free loopback port."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from ratecast_loadtest.harness import BenchError, Server

_NGINX_CONF = Path(__file__).parents[3] / "service/deploy/nginx.conf"
_PATIENCE_SECONDS = 120

Command = Callable[[int, Path], Sequence[str]]
"""From a port and a scratch folder."""


@contextmanager
def listening(command: Command) -> Iterator[Server]:
    """A program and its children, from when its port opens."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        program, *arguments = command(port, Path(scratch))
        if not (path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
            raise BenchError(f"this suite needs {program}, which is not installed")
        started = time.perf_counter()
        process = subprocess.Popen(
            [path, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd=scratch,
            env=os.environ | {"TMPDIR": scratch},
            process_group=0,
        )
        try:
            while not _is_open(port):
                if process.poll() is not None or time.perf_counter() > started + _PATIENCE_SECONDS:
                    log.seek(0)
                    raise BenchError(f"{program} did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.02)
            yield Server(port, process, time.perf_counter() - started)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def redis(port: int, _: Path) -> list[str]:
    return ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]


def nginx(*replicas: Server) -> Command:
    """The deployment's own proxy, with loopback addresses in place of its names."""

    def command(port: int, scratch: Path) -> list[str]:
        text = re.sub(r" resolve\b|\n *resolver .*", "", _NGINX_CONF.read_text())
        text = text.replace("/tmp/", f"{scratch}/").replace("/dev/stdout", f"{scratch}/access.log")
        text = text.replace("listen 8080", f"listen 127.0.0.1:{port}")
        for number, replica in enumerate(replicas, 1):
            text = text.replace(f"replica-{number}:8000", f"127.0.0.1:{replica.port}")
        (scratch / "nginx.conf").write_text(text)
        return ["nginx", "-e", "stderr", "-c", f"{scratch}/nginx.conf", "-g", "daemon off;"]

    return command


def resident_mb(server: Server) -> float:
    return sum(process.memory_info().rss for process in _family(server)) / 1e6


def cpu_seconds(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _family(server))


def counter(server: Server, name: str, **labels: str) -> float:
    """The sum of a Prometheus counter's series that have these labels."""
    text = httpx.get(f"{server.url}/metrics", trust_env=False).text
    (family,) = (each for each in text_string_to_metric_families(text) if each.name == name)
    return sum(sample.value for sample in family.samples if labels.items() <= sample.labels.items())


def _family(server: Server) -> list[psutil.Process]:
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
