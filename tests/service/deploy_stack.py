"""The stack of docker-compose.yml as plain processes, with only addresses and paths replaced."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from tests.servers import Server, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "service/deploy"
SECRETS = {
    name: f"{name.lower()}-for-tests"
    for name in ("RATECAST_API_KEY", "REDIS_PASSWORD", "REDIS_READER_PASSWORD", "GRAFANA_PASSWORD")
}
AUTHORIZED = {"Authorization": f"Bearer {SECRETS['RATECAST_API_KEY']}"}


def require(program):
    if not shutil.which(program):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{program} is not installed")
    return program


def compose():
    """Docker's plug-in, or else the same program on its own."""
    plugin = ["docker", "compose"]
    if shutil.which("docker") and not run(*plugin, "version").returncode:
        return plugin
    return [require("docker-compose")]


def run(*command, env=None):
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def compose_config(variables):
    env = {name: os.environ[name] for name in ("PATH", "HOME")} | variables
    options = ["--env-file", os.devnull, "--profile", "*"]
    return run(*compose(), *options, "config", "--format", "json", env=env)


def replaced(text, replacements):
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.services = json.loads(compose_config(SECRETS).stdout)["services"]
        names = ("nginx", "redis", "prometheus", "dns", "replica-1", "replica-2", "replica-gpu")
        self.ports = {name: self._reserve_port() for name in names}

    def address(self, name):
        return f"127.0.0.1:{self.ports[name]}"

    def client(self, name, **options):
        url = f"http://{self.address(name)}"
        client = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False, **options)
        return self.enter_context(client)

    def start_replica(self, name, *flags):
        env = dict(self.services[name]["environment"])
        redis = {"redis:6379": self.address("redis")}
        env["RATECAST_REDIS_URL"] = replaced(env["RATECAST_REDIS_URL"], redis)
        (self.folder / name).mkdir(exist_ok=True)
        replica = Server(self.folder / name, ["--port", self.ports[name], *flags], env)
        replica.http.headers.update(AUTHORIZED)
        self.callback(replica.stop)
        return replica

    def start_redis(self):
        config = self._copy("redis.conf", {"0.0.0.0": "127.0.0.1", "6379": self.ports["redis"]})
        program, _, *arguments = self.services["redis"]["command"]
        self._start("redis", program, config, *arguments)

    def start_nginx(self):
        changes = {
            f"{name}:8000 resolve": self.address(name) for name in ("replica-1", "replica-2")
        }
        changes |= {
            "/tmp/": f"{self.folder}/",
            "listen 8080": f"listen {self.address('nginx')}",
            "127.0.0.11": self.address("dns"),
        }
        # Under root the workers would become nobody, who cannot enter the folder.
        directives = "daemon off; user root;" if os.geteuid() == 0 else "daemon off;"
        config = self._copy("nginx.conf", changes)
        self._start("nginx", "nginx", "-e", "stderr", "-g", directives, "-c", config)

    def start_prometheus(self):
        key = self.folder / "api_key"
        key.write_text(SECRETS["RATECAST_API_KEY"])
        changes = {f"{name}:8000": self.address(name) for name in self.ports if "replica" in name}
        config = self._copy("prometheus/prometheus.yml", changes | {"/run/secrets/api_key": key})
        self._copy("prometheus/alerts.yml", {})
        listen = f"--web.listen-address={self.address('prometheus')}"
        storage = f"--storage.tsdb.path={self.folder / 'tsdb'}"
        self._start("prometheus", "prometheus", f"--config.file={config}", listen, storage)

    def _reserve_port(self):
        """Bound but not listening: a server can take it, and nothing else is given it meanwhile."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def _copy(self, name, replacements):
        copy = self.folder / Path(name).name
        copy.write_text(replaced((DEPLOY / name).read_text(), replacements))
        return copy

    def _start(self, name, program, *arguments):
        log = self.folder / f"{name}.log"
        with log.open("ab") as output:
            command = [require(program), *arguments]
            process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        self.enter_context(process)
        self.callback(process.terminate)

        def listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.ports[name])) == 0

        wait_until(listening)
