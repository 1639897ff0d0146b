import json
import re
from dataclasses import fields

import pytest
from tests.service.deploy_stack import DEPLOY, ROOT, SECRETS, compose_config, require, run

from ratecast.settings import Settings


@pytest.fixture(scope="module")
def services():
    config = compose_config(SECRETS)
    assert (config.returncode, config.stderr) == (0, "")
    return json.loads(config.stdout)["services"]


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    config = compose_config(SECRETS | {secret: ""})
    assert config.returncode
    assert secret in config.stderr


def test_mounted_files_and_build_targets_exist(services):
    stages = re.findall(r"^FROM \S+ AS (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for service in services.values():
        assert "image" in service or service["build"]["target"] in stages
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or (ROOT / volume["source"]).exists()


@pytest.mark.parametrize(
    "file", ["Dockerfile", "docker-compose.yml", "service/deploy/kubernetes.yml"]
)
def test_every_variable_is_a_setting(file):
    """The server would ignore a misspelt one."""
    named = set(re.findall(r"RATECAST_(\w+)", (ROOT / file).read_text()))
    assert named
    assert named <= {setting.name.upper() for setting in fields(Settings)}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("check config --syntax-only", "prometheus.yml"),
        ("check rules", "alerts.yml"),
        ("test rules", "alerts.test.yml"),
    ],
)
def test_promtool_passes(command, file):
    result = run(require("promtool"), *command.split(), DEPLOY / "prometheus" / file)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "file", [DEPLOY / "prometheus/alerts.test.yml", ROOT / "docs/operations.md"]
)
def test_every_alert_is_tested_and_documented(file):
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"Ratecast[A-Z]\w+", file.read_text()))
