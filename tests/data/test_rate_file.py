import io
import json
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecast_data.errors import InputError
from ratecast_data.rate_file import parse_rate_file, parse_rates, read_rate_file
from ratecast_data.rates import Series, monthly_history
from ratecast_data.tables.dates import date_in_name

POINTS = [(date(2024, 7, 3), 5.33), (date(2024, 7, 15), -0.5)]
MONTHLY = [(date(2020 + n // 12, n % 12 + 1, 1), n / 8) for n in range(60)]
DAILY = [(date(2024, 1, 1) + timedelta(n), n / 100) for n in range(240)]
NEW_YORK = """Effective Date,Rate Type,Rate (%),1st Percentile (%),Volume ($Billions),SOFR Index
07/15/2024,SOFR,5.4,5.3,"1,950",
07/15/2024,SOFRAI,,,,1.14
07/15/2024,EFFR,-0.5,5.31,80,
07/03/2024,SOFR,5.35,5.3,"1,900",
07/03/2024,SOFRAI,,,,1.13
07/03/2024,EFFR,5.33,5.31,82,
"""
ECB_CSVDATA = """KEY,FREQ,DATA_TYPE_EST,TIME_PERIOD,OBS_VALUE,OBS_STATUS,DECIMALS,TITLE,UNIT_MULT
EST.B.EU000A2X2A25.TT,B,TT,2024-07-03,52000,A,0,"Rate, total volume",6
EST.B.EU000A2X2A25.TT,B,TT,2024-07-15,51000,A,0,"Rate, total volume",6
EST.B.EU000A2X2A25.WT,B,WT,2024-07-03,5.33,A,3,Rate,0
EST.B.EU000A2X2A25.WT,B,WT,2024-07-15,-0.5,A,3,Rate,0
"""


def read(content, column=None):
    return parse_rates(content if isinstance(content, bytes) else content.encode(), column)


def workbook(number_format=None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in sheet["B"] if number_format else ():
            cell.number_format = number_format
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "[5.33, -0.5, 4]",
        '{"statement": "A text.", "rate_history": [5.33, -0.5, 4]}',
        "5.33\n-0.5\n4\n",
        "\ufeffrate\r\n5,33\r\n\r\n-0,5\r\n4\r\n",
        "5.33, -0.5, 4",
        "5,33;-0,5;4;",
        "5.33 -0.5 4",
        ",rate\n0,5.33\n1,-0.5\n2,4\nTotal,8.83\nSource: a bank\n",
    ],
)
def test_plain_rates(content):
    assert read(content) == [5.33, -0.5, 4]


@pytest.mark.parametrize(
    "content",
    [
        "DATE,DFF\n2024-07-03,5.33\n2024-07-04,.\n2024-07-15,-0.5\n",
        "observation_date,DFF\n2024-07-02,\n2024-07-03 00:00:00,5.33\n2024-07-15,-0.5\n",
        '"DATE","PERIOD","Rate, daily"\n"2024-07-03","03 Jul 2024","5.33"\n'
        '"2024-07-15","15 Jul 2024","-0.5"',
        '"date","rate"\n"2024-07-03","5.33"\n"2024-07-15","-0.5"\n',
        "Rates, daily\n;\nDatum;Satz\n03.07.2024;5,33\n15.07.2024;-0,5\nSource: a bank\n",
        "Datum;€STR für März\n03.07.2024;5,33\xa0%\n15.07.2024;\u20130,5\xa0%\n".encode("cp1252"),
        "rate\tday\n5.33%\t7/3/24\n(0.5%)\t7/15/24\n".encode("utf-16"),
        "2024-09-18\nMultiplier:,1\ndate,x\n2024-07-03,5.33\n2024-07-15,\u22120.5\nAverage,2.4\n",
        "date,x\n2024-07-03,5.33\nTotal 2024,5.33\ndate,x\n15 July 2024,-0.5\n",
        "45476,5.33\n45488,-0.5\n",
        "Year,Month,Day,x\n2024,7,3,5.33\n2024,Jul,15,-0.5\n",
        "Title: A rate\n\nDATE        VALUE\n2024-07-03   5.33\n2024-07-15  -0.50\n",
        '[{"date": "2024-07-03", "rate": 5.33}, ["2024-07-15", -0.5]]',
        '{"date": "2024-07-03", "rate": 5.33}\n{"date": "2024-07-15", "rate": -0.5}\n',
        '{"date": ["2024-07-03", "2024-07-15"], "DFF": [5.33, -0.5]}',
        '{"DFF": {"1719964800000": 5.33, "1721001600000": -0.5}}',
        json.dumps(
            {
                "count": 3,
                "observations": [
                    {"realtime_start": "2024-09-18", "date": day, "value": value}
                    for day, value in {
                        "2024-07-03": "5.33",
                        "2024-07-04": ".",
                        "2024-07-15": "-0.5",
                    }.items()
                ],
            }
        ),
        json.dumps(
            {
                "refRates": [
                    {"effectiveDate": f"{day}", "type": kind, "percentRate": x, "volume": 90}
                    for day, rate in POINTS
                    for kind, x in (("EFFR", rate), ("OBFR", 5.3))
                ]
            }
        ),
        NEW_YORK,
        ECB_CSVDATA,
    ],
)
def test_dated_rates_without_their_missing_days(content):
    assert sorted(read(content)) == POINTS


@pytest.mark.parametrize(
    ("points", "form"),
    [
        *((MONTHLY, form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%Y-%m", "%Y%m")),
        *((MONTHLY, form) for form in ("%YM%m", "%Y%b", "%b-%y", "%B %Y", "%m.%Y")),
        *((DAILY, form) for form in ("%d.%m.%y", "%y-%m-%d", "%d-%b-%y", "%A, %B %d, %Y")),
    ],
)
def test_the_whole_column_settles_how_its_dates_read(points, form):
    assert read("".join(f"{day:{form}};{rate}\n" for day, rate in points)) == points


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "values"])
def test_each_of_pandas_json_layouts(orient):
    table = pd.DataFrame(MONTHLY, columns=["date", "DFF"])
    assert read(table.to_json(orient=orient, date_format="iso")) == MONTHLY


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ20000"] = 1
    book.save(file)
    with pytest.raises(InputError, match="reaches to cell ZZ20000"):
        read(file.getvalue())


def test_a_series_may_run_across_the_sheet():
    days, rates = (",".join(map(str, row)) for row in zip(*MONTHLY, strict=True))
    assert read(f"series,{days}\nDFF,{rates}\n") == MONTHLY


def test_a_workbooks_notes_are_passed_over():
    notes = [("A download",), ("DFF", "Data updated", date(2024, 9, 18), 1)]
    assert read(workbook(README=notes, Monthly=[("date", "DFF"), *MONTHLY])) == MONTHLY


@pytest.mark.parametrize(("number_format", "scale"), [("0.00%", 100), ('0.00"%"', 1)])
def test_a_percent_cell_reads_as_it_is_shown(number_format, scale):
    rows = [(day, rate / scale) for day, rate in POINTS]
    assert read(workbook(number_format, Rates=rows)) == POINTS


def test_only_the_percent_cells_of_a_mixed_column_are_scaled():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Notes"
    sheet = book.create_sheet("Rates")
    formats = ("0%", "0.00", "0.000%;[Red]-0.000%", r"0.0\%", "0.00%")
    for row, ((day, _), form) in enumerate(zip(MONTHLY, formats, strict=False), 3):
        sheet.cell(row, 2, day)
        sheet.cell(row, 3, -0.0123456789 if row < 7 else 0).number_format = form
    book.save(file)
    assert [rate for _, rate in read(file.getvalue())] == [-1.23456789, -0.0123456789] * 2 + [0]


def test_the_column_names_a_column_a_series_or_a_sheet():
    wide = "date,Low,High rate\n2024-07-03,5,5.33\n2024-07-15,5,-0.5\n"
    assert read(wide, "high_rate") == read(wide, "High") == read(wide, "3") == POINTS
    assert [rate for _, rate in parse_rate_file(NEW_YORK.encode(), "sofr").rates] == [5.4, 5.35]
    book = workbook(US=DAILY, Euro=MONTHLY)
    assert read(book, "euro") == MONTHLY
    with pytest.raises(InputError, match=r"several sheets .*\(US, Euro\)"):
        read(book)
    with pytest.raises(InputError, match="no column is named 'mid'; it has Low, High rate"):
        read(wide, "mid")


def test_thousands_marks_are_read_where_they_cannot_be_decimal():
    assert read("4,769.83\t4.769,83\t4 769,83\t$475.31\t3,906") == [*[4769.83] * 3, 475.31, 3.906]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no list or column"),
        ("01/02/2024,5\n01/03/2024,5", "row 1: .* day first or month first"),
        ("date,low,high\n2024-07-03,5,5.25\n", r"several columns .*\(low, high\)"),
        (NEW_YORK.replace("EFFR", "OBFR"), r"several series .*\(OBFR, SOFR, SOFRAI\)"),
        ("from,to,x\n2024-07-03,2024-08-03,5\n", r"could be the date \(from, to\)"),
        ("date,rate\n2024-07-03,5,33\n2024-07-05,5,31\n", "decimal commas"),
        ("date,rate\n2024-07-03,about 5\n2024-07-05,5", "row 2: 'about 5' is not a rate"),
        ("2024-07-03,5\n2024-07-32,5", "row 2: '2024-07-32' is not a date"),
        ("déc. 2024;3\nfévr. 2024;4\njanv. 2024;4.5\n", "'déc. 2024' is not a date"),
        ("Jahr,Monat,rate\n2024,7,5\n2024,6,5\n", "Jahr holds years"),
        pytest.param("1 " * 3000, "over 2,000 columns", id="wide"),
        ("[5.33, true]", "'True' is not a rate"),
        ("5.33\n.\n5.31\n", "row 2: '.' is not a rate"),
        ('[{"date": "2024-07-03"', "line 1 is not JSON"),
        ("<!DOCTYPE html><p>Please sign in</p>", "web page"),
        (b"PK\x03\x04\xff", "damaged workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not CSV"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


PIECES = [*',;\t\n\n"[]{}:% ', "2024-07-03", "1/2/24", "5.33", "45476", "date", "type", "Total"]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from([None, "date", "2"]))
def test_any_file_gives_rates_or_an_input_error(pieces, column):
    with suppress(InputError):
        assert read("".join(pieces), column)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nowhere"):
        read_rate_file(tmp_path / "nowhere")


def test_daily_rates_must_cover_the_last_month():
    days = pd.bdate_range("2020-01-01", "2024-03-28").date  # 29 March was Good Friday
    released = date(2024, 4, 11)
    assert len(monthly_history(Series.of(days, np.ones(len(days))), released)) == 48
    with pytest.raises(InputError, match="stops on 2024-03-14, but needs all of 2024-03"):
        monthly_history(Series.of(days[:-10], np.ones(len(days) - 10)), released)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, date(2024, 9, 18)) for name in ("monetary20240918a.htm", "2024_9_18 (2).txt")),
        *((name, date(2024, 9, 18)) for name in ("18.09.2024.pdf", "FOMC Sept 18, 2024.txt")),
        *((name, None) for name in ("03-04-2024.txt", "2024-09.txt", "20240918_20241107.txt")),
    ],
)
def test_a_name_gives_only_a_date_that_is_beyond_doubt(name, expected):
    assert date_in_name(name) == expected


def test_the_publishers_own_files_read_as_pandas_reads_them(data_dir):
    paths = sorted((data_dir / "raw").glob("*.csv"))
    assert paths
    for path in paths:
        table = pd.read_csv(path, na_values=".").dropna()
        days = map(date.fromisoformat, table.iloc[:, 0])
        assert read_rate_file(path).rates == list(zip(days, table.iloc[:, -1], strict=True))
