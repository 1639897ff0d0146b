import pandas as pd
import pytest

from ratecast_data.errors import StudyError
from ratecast_studies.markets.prices import read_market

CLOSES = pd.Series([4700.25 + 3 * at for at in range(20)], pd.bdate_range("2024-01-02", periods=20))


@pytest.mark.parametrize(
    ("bank", "day", "occasion", "new_york", "europe", "asia"),
    [
        ("fomc", "2024-01-31", "scheduled", "01-31", "02-01", "02-01"),
        ("fomc", "2024-02-02", "scheduled", "02-02", "02-05", "02-05"),  # a Friday
        ("fomc", "2024-01-31", "unscheduled", "02-01", "02-01", "02-01"),
        ("fomc", "2024-03-17", "unscheduled", "03-18", "03-18", "03-18"),  # a Sunday
        ("fomc", "2024-07-03", "scheduled", "07-04", "07-04", "07-04"),  # New York shuts early
        ("ecb", "2024-01-25", "scheduled", "01-25", "01-25", "01-26"),
    ],
)
def test_a_release_reaches_the_first_close_after_it(
    world, bank, day, occasion, new_york, europe, asia
):
    world.release(day, "statement", 0, bank=bank, occasion=occasion)
    for region, expected in {"new-york": new_york, "europe": europe, "asia": asia}.items():
        market = world.market(world.noise("2024", "2025"), region)
        (arrival,) = market.closes.index[market.arrival(world.signals().rows)]
        assert f"{arrival:%m-%d}" == expected


def write(folder, header, line, closes=CLOSES):
    lines = [header, *(line(day, close) for day, close in closes.items())]
    (folder / "index.csv").write_text("\n".join(lines), "utf-8")
    return folder / "index.csv"


@pytest.mark.parametrize(
    ("header", "line", "column"),
    [
        ("date,close", lambda day, close: f"{day:%Y-%m-%d},{close}", None),
        ("Date,Close,Adj Close", lambda d, c: f"{d:%Y-%m-%d} 00:00:00-05:00,{c},1", "close"),
        ("Datum;Schluss", lambda d, c: f"{d:%d.%m.%Y};" + f"{c}".replace(".", ","), None),
        ("Date,Price,Open", lambda d, c: f'{d:%m/%d/%Y},"{c:,.2f}","{c - 1:,.2f}"', "Price"),
        ("Date,Close/Last", lambda d, c: f"{d:%m/%d/%Y},${c}", None),
    ],
)
def test_prices_are_read_as_vendors_save_them(tmp_path, header, line, column):
    market = read_market(write(tmp_path, header, line, CLOSES[::-1]), column, "asia")
    assert list(market.closes.items()) == list(CLOSES.items())


@pytest.mark.parametrize(
    ("closes", "cause"),
    [
        (CLOSES - 4710, "a close of zero or less on 2024-01-02"),
        (pd.concat([CLOSES, CLOSES[:1] + 1]), "two different closes for 2024-01-02"),
        (CLOSES.replace(4703.25, 4.703), "over fivefold on 2024-01-03"),
        (CLOSES[::5], "give daily closes"),
        (CLOSES.iloc[[0, 1, 2, 18, 19]], "over two weeks before 2024-01-26"),
        (CLOSES.shift(-10_000, "D"), "no closes from 2000 to 2024"),
    ],
)
def test_prices_that_would_mislead_are_refused(tmp_path, closes, cause):
    path = write(tmp_path, "date,close", lambda day, close: f"{day:%Y-%m-%d},{close}", closes)
    with pytest.raises(StudyError, match=cause):
        read_market(path, None, "asia")
