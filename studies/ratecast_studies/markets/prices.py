"""Daily closes, and the first close that knows a document."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ratecast_data.errors import InputError, StudyError
from ratecast_data.rate_file import parse_rate_file
from ratecast_studies.forecasts import END

START = pd.Timestamp("2000")  # since when every meeting has had a statement

EQUITIES = {"SPY": "new-york", "DIA": "new-york", "QQQ": "new-york", "HSI": "asia", "SET": "asia"}
VOLATILITIES = {"VIX": "new-york", "VSTOXX": "europe"}

_LONGEST_CLOSURE = pd.Timedelta(days=14)


@dataclass(frozen=True, eq=False)
class Market:
    name: str
    region: str
    closes: pd.Series

    def arrival(self, documents: pd.DataFrame) -> NDArray[np.int64]:
        """The position of the first close after each release; past the end if there is none.

        The corpus records days, not times. So a release counts on its own day only if it kept to
        the bank's schedule, and the market is sure to be open then.
        """
        day = documents.released.dt
        # New York closes at 13:00 before Independence Day and Christmas, and after Thanksgiving.
        half_day = day.strftime("%m-%d").isin(["07-03", "12-24"]) | (
            (day.month == 11) & (day.day_of_week == 4) & day.day.between(23, 29)
        )
        european = documents.bank == "ecb"
        is_open = {"new-york": european | ~half_day, "europe": european, "asia": False}[self.region]
        wait = pd.to_timedelta((~(documents.on_schedule & is_open)).astype(int), "D")
        return np.asarray(self.closes.index.searchsorted(documents.released + wait))


def corpus_markets(data: Path, regions: dict[str, str]) -> list[Market]:
    path = data / "markets/daily_close.csv"
    if not path.exists():
        raise StudyError(f"{path} is missing: give your own closes with --prices")
    return [read_market(path, name, region) for name, region in regions.items()]


def read_market(path: Path, column: str | None, region: str) -> Market:
    try:
        points = parse_rate_file(path.read_bytes(), column).rates
    except InputError as error:
        raise StudyError(f"{path}: {error.cause}") from None
    if not isinstance(points[0], tuple):
        raise StudyError(f"{path} has no column of dates")
    rows = pd.DataFrame(points, columns=["day", "close"]).drop_duplicates()
    closes = rows.close.set_axis(pd.to_datetime(rows.day)).sort_index()
    closes = closes[(closes.index >= START) & (closes.index < pd.Timestamp(END))]
    if closes.empty:
        raise StudyError(f"{path} has no closes from {START.year} to {END.year - 1}")
    gaps, ratios = closes.index.diff(), closes / closes.shift()
    faults = {
        "has two different closes for {}": closes.index.duplicated(),
        "has a close of zero or less on {}; give prices, not returns": closes <= 0,
        "moves over fivefold on {}; check its units and marks": (ratios > 5) | (ratios < 0.2),
        "has no close for over two weeks before {}; give daily closes": gaps > _LONGEST_CLOSURE,
    }
    for fault, days in faults.items():
        if days.any():
            raise StudyError(f"{path} {fault.format(closes.index[days][0].date())}")
    if gaps.median() > pd.Timedelta(days=1):
        raise StudyError(f"{path} skips most days; give daily closes")
    return Market(column or path.stem, region, closes)
