"""The docs' tables and charts, from the stored results: `python -m ratecast_loadtest.publish docs`.

A suite's tables go between `<!-- bench SUITE -->` and `<!-- end -->`, in whichever page has them.
"""

import argparse
import json
import re
from pathlib import Path

from ratecast_loadtest.bench import Result, render

_BLOCK = re.compile(r"(<!-- bench (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def store(docs: Path, suite: str, result: Result) -> None:
    path = _result_file(docs, suite)
    path.parent.mkdir(parents=True, exist_ok=True)
    rounded = json.loads(json.dumps(result), parse_float=lambda text: float(f"{float(text):.5g}"))
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def with_tables(page: Path) -> str:
    """The page's text, with every block of tables up to date."""

    def fill(block: re.Match[str]) -> str:
        opening, suite, closing = block.groups()
        result = json.loads(_result_file(page.parent, suite).read_text())
        return f"{opening}{render(suite, result)}\n{closing}"

    return _BLOCK.sub(fill, page.read_text("utf-8"))


def refresh(docs: Path) -> None:
    for page in docs.glob("*.md"):
        if (text := with_tables(page)) != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
    if (models := _result_file(docs, "models")).exists():
        from ratecast_loadtest.chart import draw

        draw(json.loads(models.read_text()), docs / "latency.png")


def _result_file(docs: Path, suite: str) -> Path:
    return docs / "results" / f"bench_{suite}.json"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="the docs folder")
    refresh(parser.parse_args().docs)
