"""Stances labelled by people, for the `research` recipe. Their licences forbid commercial use.

tdw.parquet is Trillion Dollar Words (Shah, Paturi and Chava, 2023), and wcb.parquet is Words That
Unite The World (Shah et al., 2025).
"""

from collections.abc import Callable
from datetime import date
from pathlib import Path

import pandas as pd

from ratecast_data.errors import CorpusError
from ratecast_data.names import BANKS, STANCES
from ratecast_data.text import clean
from ratecast_model.training.labelled import STANCE_SHARES, LabelledSentence, letters

_RUN = 40  # letters


def human_labelled_sentences(corpus_folder: Path) -> list[LabelledSentence]:
    """The FOMC and ECB sentences that overlap none of the authors' test sentences."""
    try:
        tdw, wcb = (pd.read_parquet(corpus_folder / f"stance/{s}.parquet") for s in ("tdw", "wcb"))
    except FileNotFoundError as error:
        raise CorpusError(f"human_stances needs {error.filename}, which is missing") from None
    tdw = (
        tdw[tdw.dataset == "split-combine"].assign(bank="fomc").rename(columns={"label": "stance"})
    )
    rows = pd.concat([tdw, wcb[wcb.bank.isin(BANKS)]], ignore_index=True)
    rows["letters"] = rows.sentence.map(letters)
    tested = rows.letters[(rows.filter(like="split_") == "test").any(axis=1)].tolist()
    return [
        LabelledSentence(
            clean(row.sentence),
            row.bank,
            date(row.year, 12, 31),
            STANCE_SHARES[row.stance],
            by_people=True,
        )
        for row in rows[rows.stance.isin(STANCES)].itertuples()
        # Some rows are clauses cut from others.
        if not any(row.letters in test or test in row.letters for test in tested)
    ]


def overlap_test(corpus_folder: Path) -> Callable[[str], bool]:
    """Whether a sentence shares a long run of letters with any that people labelled."""

    def runs(sentence: str) -> set[bytes]:
        own = letters(sentence)
        return {own[start : start + _RUN] for start in range(len(own) - _RUN + 1)}

    tables = map(pd.read_parquet, corpus_folder.glob("stance/*.parquet"))
    theirs = {run for table in tables for sentence in table.sentence for run in runs(sentence)}
    return lambda sentence: not theirs.isdisjoint(runs(sentence))
