"""The package as a user gets it: built, and installed with the newest versions that it admits."""

import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from tests.servers import Server

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.wheel


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Outside the checkout: the sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("package")
    build = sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"
    run(*build, "sdist", cwd=ROOT)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        sdist.extractall(folder / "source", filter="data")
    run(*build, "wheel", cwd=next((folder / "source").iterdir()))
    return folder


@pytest.fixture(scope="module")
def python(folder):
    python = folder / "env/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", next(folder.glob("*.whl")), cwd=folder)
    return python


def test_the_wheel_holds_the_packages_and_nothing_else(folder):
    sources = run("git", "ls-files", "-co", "--exclude-standard", ":(glob)*/ratecast*/**", cwd=ROOT)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == {source.partition("/")[2] for source in sources.splitlines()}


def test_it_serves_a_nowcast_and_the_page(folder, python, monkeypatch, nowcast_body):
    monkeypatch.chdir(folder)
    server = Server(folder, python=python)
    try:
        assert server.http.post("/nowcast", json=nowcast_body).json()["label"] == "down"
        assert "<title>" in server.http.get("/").text
        assert server.http.get("/page/form.js").status_code == 200
        page = server.http.post("/read/statement", content=b"<p>Rates &amp; risks</p>")
        assert page.json() == {"statement": "Rates & risks"}
    finally:
        server.stop()


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_it_reads_a_users_files(python, command):
    files = "statements/2024-09-18.txt", "--rates", "rates.csv"
    printed = run(
        python.with_name("ratecast"), command, *files, "--json", cwd=ROOT / "docs/examples"
    )
    answer = json.loads(printed)
    assert answer.get("nowcast", answer)["decision"]["change_bp"] == -25


@pytest.mark.parametrize(
    ("command", "extra"),
    [("export run --out bundle", "train"), ("data check --data corpus", "data")],
)
def test_a_missing_extra_is_named(folder, python, command, extra):
    (line,) = run(python, "-m", "ratecast", *command.split(), cwd=folder, status=1).splitlines()
    assert line.endswith(f"pip install 'ratecast[{extra}]'")
