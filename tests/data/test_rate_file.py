from datetime import date

import pytest

from ratecast_data.errors import InputError
from ratecast_data.rate_file import read_rate_file


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "rates"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rate_file(path).rates

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "[5.33, -0.5, 4]",
        "5.33\n-0.5\n4\n",
        "\ufeffrate\r\n5,33\r\n\r\n-0,5\r\n4\r\n",
        "5.33, -0.5, 4",
        "5,33;-0,5;4;",
        "5.33 -0.5 4",
    ],
)
def test_plain_rates(read, content):
    assert read(content) == [5.33, -0.5, 4]


@pytest.mark.parametrize(
    "content",
    [
        "DATE,DFF\n2024-07-03,5.33\n2024-07-04,.\n2024-07-15,-0.5\n",
        "observation_date,DFF\n2024-07-02,\n2024-07-03 00:00:00,5.33\n2024-07-15,-0.5\n",
        '"DATE","PERIOD","Rate, daily"\n"2024-07-03","03 Jul 2024","5.33"\n'
        '"2024-07-15","15 Jul 2024","-0.5"',
        "Rates, daily\n;\nDatum;Satz\n03.07.2024;5,33\n15.07.2024;-0,5\nSource: a bank\n",
        "rate\tday\n5.33%\t7/3/24\n-0.5%\t7/15/24\n",
        '[{"date": "2024-07-03", "rate": 5.33}, ["2024-07-15", -0.5]]',
    ],
)
def test_dated_rates_without_their_missing_days(read, content):
    assert read(content) == [(date(2024, 7, 3), 5.33), (date(2024, 7, 15), -0.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no list or column"),
        ("01/02/2024,5\n01/03/2024,5", "day first or month first"),
        ("date,low,high\n2024-07-03,5,5.25\n", r"several columns .*\(low, high\)"),
        ("date,rate\n2024-07-03,about 5\n2024-07-05,5", "row 2: 'about 5' is not a rate"),
        ("2024-07-03,5\n2024-07-32,5", "row 2: '2024-07-32' is not a date"),
        ("[5.33, true]", "True. is not a rate"),
        (b"PK\x03\x04\xff", "damaged workbook"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nowhere"):
        read_rate_file(tmp_path / "nowhere")
