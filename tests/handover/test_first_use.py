"""Slips that users make, each of which must not pass for a right answer or cost them a file."""

import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from ratecast.cli import main
from ratecast_data.errors import InputError
from ratecast_data.inputs import read_inputs
from ratecast_data.roll_call import read_vote
from ratecast_data.statement_file import statement_text
from ratecast_data.text import clean

CUT = "The Committee decided to lower the target range for the federal funds rate to 5 percent."
DAYS = pd.date_range("2020", "2024-12-31")


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.Series(5.33, DAYS, name="DFF").to_csv("DFF.csv", index_label="date")
    Path("2024-09-18.txt").write_text(CUT)

    def run(*arguments):
        return main(["predict", *arguments, "--rates", "DFF.csv"]), capsys.readouterr().err

    return run


def test_a_holiday_filled_with_zero_is_refused():
    points = [(day.date(), 0.0 if day == pd.Timestamp("2024-07-04") else 5.33) for day in DAYS]
    with pytest.raises(InputError, match="is 0 on 2024-07-04"):
        read_inputs(CUT, points, released=date(2024, 9, 18))


def test_a_rate_may_pass_through_zero():
    points = [(day.date(), (at % 3 - 1) / 100) for at, day in enumerate(DAYS)]
    assert read_inputs("The ECB met.", points, released=date(2024, 9, 18)).history_through


@pytest.mark.parametrize("series", ["DGS2", "DFF_PC1", "SOFR"])
def test_another_series_is_not_taken_for_the_overnight_rate(predict, server, series):
    pd.Series(4.0, DAYS, name=series).to_csv("DFF.csv", index_label="observation_date")
    status, message = predict("2024-09-18.txt", "--released", "2024-09-18")
    assert status == 1
    assert f"{series} is not the rate that the model reads" in message
    assert server.http.post("/read/rates", content=Path("DFF.csv").read_bytes()).status_code == 422


def test_an_open_quote_does_not_swallow_the_rows_below(predict):
    Path("texts.tsv").write_text(f'date\ttext\n2024-09-18\t"{CUT}\n2024-11-07\t{CUT}\n')
    status, message = predict("texts.tsv")
    assert status == 1
    assert "a quote is out of place" in message


def test_a_run_that_scores_nothing_keeps_the_last_results(predict):
    assert predict("2024-09-18.txt", "--out", "scores.csv")[0] == 0
    scores = Path("scores.csv").read_text()
    status, message = predict("mistyped.txt", "--out", "scores.csv")
    assert (status, Path("scores.csv").read_text()) == (1, scores)
    assert "cannot read mistyped.txt" in message


def test_a_backtest_names_its_warnings_and_the_columns_that_it_ignores(predict):
    Path("texts.csv").write_text("date,statement,prev_rate\n2024-09-18,a.pdf,5.5\n")
    _, message = predict("texts.csv", "--bank", "fomc")
    assert "Columns not used in texts.csv: prev_rate" in message
    assert "Warnings: 1 off_topic." in message


def test_a_forwarded_statement_reads_as_the_original():
    assert clean(f"> > Hiring has\n> > slowed.\n>\n> > {CUT}") == f"Hiring has slowed.\n{CUT}"


def test_a_page_saved_as_a_single_file_is_refused():
    saved = b"MIME-Version: 1.0\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>Ra=\r\ntes"
    with pytest.raises(InputError, match="not text, HTML or PDF"):
        statement_text(saved)


@pytest.mark.parametrize("path", ["/read/statement", "/read/rates"])
def test_a_forms_wrapping_is_not_read_as_the_file(server, path):
    response = server.http.post(path, files={"file": ("a.txt", CUT)})
    assert "not a form" in response.json()["error"]["message"]


def test_voting_no_is_a_dissent():
    vote = read_vote("Voting for the action were A. Roe and B. Poe. C. Doe voted no.")
    assert (vote.in_favour, vote.against) == (2, 1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rates: rates.assign(effective=100 * rates.effective), "all in percent"),
        (lambda rates: rates.assign(target_upper=rates.target_upper / 100), "all in percent"),
        (lambda rates: pd.concat([rates, rates[:1]]), "repeats 1998-01-01"),
        (lambda rates: pd.concat([rates, rates[:1].assign(date=None)]), "has no ISO date"),
    ],
)
def test_check_finds_a_spoilt_rate_file(toy_corpus, tmp_path, capsys, spoil, cause):
    file = shutil.copytree(toy_corpus, tmp_path / "corpus") / "rates/us_daily.csv"
    spoil(pd.read_csv(file)).to_csv(file, index=False)
    assert main(["data", "check", "--data", str(tmp_path / "corpus")]) == 1
    assert cause in "".join(capsys.readouterr())
