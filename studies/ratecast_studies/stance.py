"""A model's stance against sentences that people labelled, where the corpus has them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

from ratecast import Nowcaster
from ratecast_data.names import HISTORY_MONTHS, STANCES, Bank

_SETS: dict[Bank, tuple[str, str]] = {
    "fomc": ("stance/tdw.parquet", "dataset == 'split-combine'"),
    "ecb": ("stance/wcb.parquet", "sample == 'complete'"),
}
_SPLITS = ("split_5768", "split_78516", "split_944601")  # the authors' three seeds
_FLAT_HISTORY = [2.0] * HISTORY_MONTHS


def score_stance(nowcaster: Nowcaster, data: Path) -> Iterator[tuple[Bank, str, int, float]]:
    """The bank, the subset, its size and the weighted F1: on each test set, then on all."""
    for bank, (file, wanted) in _SETS.items():
        if not (data / file).exists():
            continue
        rows = pd.read_parquet(data / file).query(wanted).rename(columns={"label": "stance"})
        rows = rows[rows.stance.isin(STANCES)]
        rows["read"] = [
            nowcaster.nowcast(sentence, _FLAT_HISTORY, bank=bank, kind="speech").stance.label
            for sentence in rows.sentence
        ]
        subsets = {split: rows[rows[split] == "test"] for split in _SPLITS} | {"all": rows}
        for name, subset in subsets.items():
            yield bank, name, len(subset), f1_score(subset.stance, subset.read, average="weighted")
