"""What is forecast, and the two tables that every score is computed from."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from ratecast_data.files import write_file
from ratecast_data.labels import Example
from ratecast_data.names import DIRECTIONS

END = date(2025, 1, 1)  # later texts are kept for the out-of-time test
TARGETS = ("week", "next_meeting")
PROBABILITIES = [f"p_{direction}" for direction in DIRECTIONS]

Row = tuple[Any, ...]  # id, model, target, then the probabilities


def decisions(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if example.is_decision]


def released_in(examples: Iterable[Example], start: date, end: date = END) -> list[Example]:
    return [example for example in examples if start <= example.document.released < end]


def forecast_table(rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["id", "model", "target", *PROBABILITIES])


def outcome_table(examples: Iterable[Example]) -> pd.DataFrame:
    """What followed each document. Only decision statements have a `decision_bp`."""
    return pd.DataFrame(
        {
            "id": example.document.id,
            "bank": example.document.bank,
            "kind": example.document.kind,
            "released": example.document.released,
            "decision_bp": example.decision_bp if example.is_decision else None,
            "week": example.week,
            "next_meeting": example.next_meeting,
        }
        for example in examples
    )


def save(table: pd.DataFrame, path: Path) -> None:
    # Significant digits, not decimals: a probability rounded to zero has no log loss.
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, table.to_csv(index=False, float_format="%.4g").encode())
