from pathlib import Path

import pandas as pd
import pytest

from ratecast.cli import main
from ratecast_studies.markets.report import publish, with_tables
from ratecast_studies.results import Results

DOCS = Path(__file__).parents[3] / "docs"


def test_a_study_of_ones_own_prices_writes_tables_a_plot_and_a_report(
    world, walked, toy_corpus, tmp_path, capsys
):
    out, _ = walked
    world.market(world.noise("2006-10", "2009-12")).closes.to_csv(tmp_path / "fund.csv")
    prices = ["--prices", str(tmp_path / "fund.csv"), "--closes-in", "asia"]
    assert main(["study", "equities", "--data", str(toy_corpus), "--out", str(out), *prices]) == 0
    folder = out / "studies/ratecast"
    assert set(pd.read_csv(folder / "equities_tests.csv").subject) == {"fund"}
    assert (folder / "equities.md").read_text("utf-8") in capsys.readouterr().out

    (tmp_path / "studies.md").write_text("<!-- study equities_summary -->\nold\n<!-- end -->")
    publish(Results(folder), "equities", tmp_path)
    assert "arimax against arima" in (tmp_path / "studies.md").read_text()
    assert (tmp_path / "studies/equities.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rates", "Train the folds first"),
        ("equities", "give your own closes with --prices"),
        ("equities --prices fund.csv", "--prices needs --closes-in"),
        ("rates --prices fund.csv", "--prices does not go with study rates"),
        ("rates --source llm --model toy", "--source llm needs --url"),
        ("rates --model toy", "--model does not go with --source ratecast"),
        ("rates --source lda --publish docs", "--publish does not go with other signals"),
    ],
)
def test_what_is_missing_or_would_be_ignored_is_named(
    toy_corpus, tmp_path, capsys, arguments, cause
):
    folders = ["--data", str(toy_corpus), "--out", str(tmp_path)]
    assert main(["study", *arguments.split(), *folders]) == 1
    assert cause in capsys.readouterr().err


def test_the_docs_tables_are_those_of_the_stored_results():
    page = (DOCS / "studies.md").read_text("utf-8")
    assert "Not run." not in page
    assert with_tables(page, Results(DOCS / "studies")) == page
