"""The docs' tables and plots, from the stored results: `python -m ratecast_studies.publish docs`.

A table goes between `<!-- evaluation TABLE -->` and `<!-- end -->`, in whichever page has them.
"""

import argparse
import re
from pathlib import Path

from ratecast_studies.plots import draw
from ratecast_studies.results import Results
from ratecast_studies.tables import render


def with_tables(page: str, tables: dict[str, str], marker: str = "evaluation") -> str:
    blocks = re.compile(rf"(<!-- {marker} (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return blocks.sub(lambda at: f"{at[1]}{tables.get(at[2], 'Not run.')}\n{at[3]}", page)


def refresh(docs: Path) -> None:
    results = Results(docs / "results")
    tables = render(results)
    for page in docs.glob("*.md"):
        if (text := with_tables(page.read_text("utf-8"), tables)) != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
    if "walk_forward" in results:
        draw(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="the docs folder")
    refresh(parser.parse_args().docs)
