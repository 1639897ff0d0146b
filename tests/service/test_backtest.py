import csv
import io
import json
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from ratecast.cli import main
from ratecast_data.rate_file import parse_rates
from ratecast_data.statement_file import read_statement

FOMC = (
    "The Committee decided to lower the target range for the federal funds rate by 1/2 percentage "
    "point to 3 to 3-1/4 percent. The statement was approved by a 9-3 vote."
)
ECB = "The Governing Council decided to keep the deposit facility rate at 3.00%."
MINUTES = f"Minutes of the Federal Open Market Committee\nSeptember 18, 2024\n{FOMC}"
BOTH = ("--rates", "fomc=us.csv", "--rates", "ecb=euro.csv")


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, nowcaster):
    """A folder with each bank's rates, whose heading does not say whose they are."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ratecast.nowcaster.Nowcaster", lambda *_, **__: nowcaster)
    days = pd.bdate_range("2015", "2024-12-31")
    for name, level in (("us", 3.5), ("euro", 2.9)):
        rates = pd.Series(level + days.month / 100, days, name="rate")
        rates.to_csv(f"{name}.csv", index_label="date")
    Path("texts").mkdir()


@pytest.fixture
def predict(capsys):
    def run(*arguments):
        status = main(["predict", *arguments])
        out, err = capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(out))), err

    return run


def write(texts):
    for name, text in texts.items():
        Path("texts", name).write_text(text)


def test_one_statement_gets_a_summary_with_its_votes(capsys):
    write({"a.txt": FOMC})
    assert main(["predict", "texts/a.txt", *BOTH, "--released", "2024-09-18"]) == 0
    assert re.search(r"^votes +9 for, 3 against$", capsys.readouterr().out, re.MULTILINE)


def test_each_row_is_the_nowcast_of_its_own_bank_and_date(predict, nowcaster):
    write({"a_2021-03-17.txt": FOMC, "b_20240101.txt": f"12 December 2024\n{ECB}"})
    status, _, err = predict("texts", *BOTH, "--out", "out.jsonl")
    assert (status, "Scored 2 of 2" in err) == (0, True)
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    expected = (("us.csv", "2021-03-17", "file_name"), ("euro.csv", "2024-12-12", "dateline"))
    for row, (rates, released, dated_by) in zip(rows, expected, strict=True):
        assert (row["released"], row["dated_by"]) == (released, dated_by)
        points, day = parse_rates(Path(rates).read_bytes()), date.fromisoformat(released)
        alone = nowcaster.nowcast(Path(row["id"]).read_text(), points, released=day)
        assert row["network_probabilities"] == alone.network_probabilities


def test_rows_are_marked_in_sample_up_to_the_end_of_training(predict):
    write({"2024-12-18.txt": FOMC, "2025-01-29.txt": FOMC})
    _, rows, err = predict("texts", *BOTH)
    assert [row["in_sample"] for row in rows] == ["True", "False"]
    assert "In sample: 1." in err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_table_holds_texts_or_names_files(predict, suffix):
    write({"a.txt": ECB})
    table = pd.DataFrame(
        {
            "Release Date": ["2024-09-18", "2024-12-12"],
            "Text": [FOMC.replace("by 1/2 percentage point ", ""), None],
            "File": [None, "a.txt"],
            "previous_rate": [4.0, None],
        }
    )
    path = f"texts/table.{suffix}"
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path)
    status, rows, _ = predict(path, *BOTH)
    read = [(row["released"], row["bank"], row["change_bp"]) for row in rows]
    assert (status, read) == (0, [("2024-09-18", "fomc", "-75"), ("2024-12-12", "ecb", "0")])


def test_a_bad_document_fails_in_its_own_row(predict):
    write({"a_2024-09-18.pdf": "%PDF-1.4", "b_03-04-2024.txt": FOMC, "c_2016-01-27.txt": FOMC})
    write({"d_2024-09-18.txt": FOMC})
    status, rows, _ = predict("texts", "nowhere.txt", *BOTH)
    causes = ("damaged", "one clear date", "no rate for 2012-01", "^$", "cannot read")
    assert status == 1
    for row, cause in zip(rows, causes, strict=True):
        assert re.search(cause, row["error"])
        assert bool(row["label"]) != bool(row["error"])


def test_minutes_are_never_dated_by_their_meeting(predict):
    write({"minutes_20240918.txt": MINUTES})
    columns = {"date": "2024-09-18", "released": [None, "2024-10-09"], "text": MINUTES}
    pd.DataFrame(columns).to_csv("table.csv")
    _, rows, _ = predict("texts", "table.csv", *BOTH)
    assert [row["released"] for row in rows] == ["", "", "2024-10-09"]
    assert all("weeks after the meeting" in row["error"] for row in rows[:2])


def test_one_banks_rates_never_serve_the_other(predict):
    write({"a_2024-09-18.txt": FOMC, "b_2024-12-12.txt": ECB})
    status, rows, err = predict("texts", "--rates", "us.csv")
    assert (status, rows, "from both banks" in err) == (1, [], True)

    Path("dff.csv").write_text(Path("us.csv").read_text().replace("rate", "DFF"))
    for flags in (["fomc=us.csv"], ["dff.csv"], ["us.csv", "--bank", "fomc"]):
        status, rows, _ = predict("texts", "--rates", *flags)
        assert (status, ["ECB" in row["error"] for row in rows]) == (1, [False, True])
    assert "holds the FOMC's rate" in predict("texts", "--rates", "ecb=dff.csv")[2]


def test_a_users_text_is_never_a_formula(predict):
    names = ["=1+1", "@SUM(A1)", "-2+3", "plain"]
    pd.DataFrame({"id": names, "date": "2024-09-18", "text": FOMC}).to_csv("table.csv")
    _, rows, _ = predict("table.csv", *BOTH)
    assert [row["id"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", "plain"]
    assert rows[0]["change_bp"] == "-50"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((*BOTH, "--out", "texts/../us.csv"), "one of the inputs"),
        ((*BOTH, "--out", "table.csv"), "one of the inputs"),
        ((*BOTH, "--out", "out.xlsx"), "ends in .csv or .jsonl"),
        ((*BOTH, "--out", "nowhere/out.csv"), "not a folder"),
        ((*BOTH, "--released", "2024-09-18"), "describes one document"),
        (("--rates", "plain.csv"), "needs dated rates"),
        (("--rates", "us.csv", "--rates", "euro.csv"), "one for each bank"),
    ],
)
def test_a_doubtful_run_is_refused_and_writes_nothing(predict, flags, cause):
    pd.DataFrame({"date": "2024-09-18", "text": [FOMC, FOMC]}).to_csv("table.csv")
    Path("plain.csv").write_text("3.5\n" * 48)
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    status, rows, err = predict("table.csv", *flags)
    assert (status, rows, cause in err) == (1, [], True)
    assert {file: file.read_bytes() for file in Path().glob("*.*")} == before


def test_each_published_file_answers_as_its_clean_text_does(data_dir, nowcaster):
    names = ("fomc_statements", "fomc_minutes", "ecb_statements")
    corpus = pd.concat(pd.read_parquet(data_dir / f"documents/{name}.parquet") for name in names)
    rates = {
        bank: parse_rates((data_dir / f"rates/{name}_daily.csv").read_bytes(), "effective")
        for bank, name in (("fomc", "us"), ("ecb", "euro"))
    }
    paths = [
        path for path in (data_dir / "raw").iterdir() if re.match("(fomc|ecb)_.*[^v]$", path.name)
    ]
    assert len(paths) >= 14
    for path in paths:
        bank, kind, day = path.stem.replace("decision", "statement").split("_")[:3]
        (row,) = corpus[corpus.id == f"{bank}-{kind}-{date.fromisoformat(day)}"].itertuples()
        released = pd.Timestamp(row.released).date()
        given = released if kind == "minutes" else None
        raw = nowcaster.nowcast(read_statement(path), rates[bank], released=given)
        plain = nowcaster.nowcast(row.text, rates[bank], bank=bank, kind=kind, released=released)
        decisions = [one.decision and replace(one.decision, evidence=None) for one in (raw, plain)]
        assert decisions[0] == decisions[1], path.name
        for ours, theirs in ((raw, plain), (raw.next_meeting, plain.next_meeting)):
            assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.02), path.name
