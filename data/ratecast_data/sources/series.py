"""Where each column of the rate files is published, and how to read it."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import pandas as pd

from ratecast_data.errors import SourceError
from ratecast_data.names import HIGHEST_RATE, LOWEST_RATE, Bank
from ratecast_data.rates import EONIA_ENDS

_H15_SERIES = {"RIFSPFF_N.B": "effective", "RIFLGFCY02_N.B": "yield_2y"}
_LONGEST_WEEKEND = 4
_LAST_SINGLE_TARGET = "2008-12-16"


@dataclass(frozen=True)
class Feed:
    publisher: str
    path: str
    read: Callable[[bytes], pd.DataFrame]
    """Gives columns of the rate file, by day."""


def _table(columns: dict[str, dict[str, float]]) -> pd.DataFrame:
    table = pd.DataFrame(columns, dtype=float)
    for name in columns:
        rates = table[name].dropna()
        if rates.empty:
            raise SourceError(f"it has no values for {name}")
        if not rates.between(LOWEST_RATE, HIGHEST_RATE).all():
            raise SourceError(f"it has values for {name} that cannot be percent")
    return table.set_index(pd.to_datetime(table.index, format="%Y-%m-%d")).sort_index()


def _read_h15(content: bytes) -> pd.DataFrame:
    columns: dict[str, dict[str, float]] = {name: {} for name in _H15_SERIES.values()}
    with ZipFile(io.BytesIO(content)) as archive, archive.open("H15_data.xml") as xml:
        for _, series in iterparse(xml):
            if name := series.get("SERIES_NAME"):
                if name in _H15_SERIES:
                    columns[_H15_SERIES[name]] = {
                        day.attrib["TIME_PERIOD"]: float(day.attrib["OBS_VALUE"])
                        for day in series.findall("{*}Obs")
                        if day.get("OBS_STATUS") == "A"
                    }
                series.clear()  # the release is tens of megabytes
    table = _table(columns).asfreq("D")
    # A fixing holds over the weekend, as in the Board's own monthly means.
    table["effective"] = table["effective"].ffill(limit=_LONGEST_WEEKEND, limit_area="inside")
    return table


def _read_targets(content: bytes) -> pd.DataFrame:
    lower, upper = {}, {}
    for row in json.loads(content)["refRates"]:
        day, low, high = row["effectiveDate"], row.get("targetRateFrom"), row.get("targetRateTo")
        if day <= _LAST_SINGLE_TARGET:
            low = high = low if high is None else high
        lower[day], upper[day] = low, high
    return _table({"target_lower": lower, "target_upper": upper})


def _read_portal(column: str, before: date, content: bytes) -> pd.DataFrame:
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    if rows and None in rows[-1].values():
        raise SourceError("the table is cut short")
    rates = {
        row["TIME_PERIOD"]: float(row["OBS_VALUE"])
        for row in rows
        if row["OBS_VALUE"] and row["TIME_PERIOD"] < before.isoformat()
    }
    return _table({column: rates})


def _portal(column: str, key: str, before: date = date.max) -> Feed:
    path = f"/service/data/{key}?format=csvdata"
    return Feed("ecb-data", path, partial(_read_portal, column, before))


_TARGETS = "/api/rates/unsecured/effr/search.json?startDate=2000-07-03&endDate={today}"

# The feeds of a row are stored together or not at all, since one alone would leave years out.
FEEDS: tuple[tuple[Bank, list[Feed]], ...] = (
    ("fomc", [Feed("fed", "/releases/h15/data/FRB_h15_xml.zip", _read_h15)]),
    ("fomc", [Feed("nyfed", _TARGETS, _read_targets)]),
    (
        "ecb",
        [
            _portal("effective", "EST/B.EU000A2X2A25.WT"),
            _portal("effective", "EON/D.EONIA_TO.RATE", before=EONIA_ENDS),
        ],
    ),
    (
        "ecb",
        [
            _portal("mro", "FM/D.U2.EUR.4F.KR.MRR_FR.LEV"),
            _portal("mro", "FM/D.U2.EUR.4F.KR.MRR_MBR.LEV"),
        ],
    ),
    ("ecb", [_portal("deposit_facility", "FM/D.U2.EUR.4F.KR.DFR.LEV")]),
    ("ecb", [_portal("yield_2y", "YC/B.U2.EUR.4F.G_N_A.SV_C_YM.SR_2Y")]),
)
