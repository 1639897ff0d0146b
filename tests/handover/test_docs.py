"""The manual's examples run as written, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ratecast.cli import build_parser

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
# The other pages' examples need a corpus, the publishers' sites or a cluster.
RUNNABLE = ["README.md", *(f"docs/{n}.md" for n in ("api", "clients", "cli", "inputs", "explain"))]
ADDRESS = "http://127.0.0.1:8000"
STRICT_CURL = 'curl() { command curl --fail-with-body "$@"; }\n'


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    shutil.copy(ROOT / "docs/example.json", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page, checkout, server):
    if not all(map(shutil.which, ("curl", "jq"))):
        pytest.skip("curl or jq is not installed")
    scripts = [one for one in blocks(page, "sh") if not re.search(r"^(make|pip) ", one, re.M)]
    programs = blocks(page, "python")
    assert scripts or programs
    for script in scripts:
        strict = STRICT_CURL + script.replace(ADDRESS, server.url)
        subprocess.run(["bash", "-euo", "pipefail", "-c", strict], check=True, timeout=60)
    exec("\n".join(programs).replace(ADDRESS, server.url), {})


def test_the_readme_shows_the_answers_own_fields(server):
    shown = json.loads(blocks("README.md", "json")[0])
    body = json.loads((ROOT / "docs/example.json").read_bytes())
    answer = server.http.post("/nowcast", json=body).json()
    assert shown["label"] == answer["label"]
    assert shown["decision"].items() <= answer["decision"].items()
    for name, part in shown.items():
        assert not isinstance(part, dict) or part.keys() <= answer[name].keys()


def test_every_command_shown_has_such_flags():
    scripts = "".join(one for page in PAGES for one in blocks(page, "sh")).replace("\\\n", "")
    commands = re.findall(r"^ratecast ([^|>&\n]+)", scripts, re.MULTILINE)
    assert commands
    for command in commands:
        assert build_parser().parse_args(shlex.split(command, comments=True)).run


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    source = ROOT / page
    for name, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text("utf-8")):
        target = source.parent / name if name else source
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
