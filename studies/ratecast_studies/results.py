"""A folder of stored results. Every table and plot is made from these files alone.

walk_forward.csv  id, model, target, p_down, p_stable, p_up: each document, by its own fold
from_2017.csv     the same for every later decision statement, by the 2017 fold
longformer.csv    the same, by Longformer
outcomes.csv      what followed each document
losses.csv, stance.csv, new_wording.csv, ablations.csv
"""

from pathlib import Path

import pandas as pd

from ratecast_studies.forecasts import TARGETS, save


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, name: str) -> bool:
        return self._file(name).exists()

    def __getitem__(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self._file(name))

    def __setitem__(self, name: str, table: pd.DataFrame) -> None:
        save(table, self._file(name))

    def resolved(self, *names: str) -> pd.DataFrame:
        """The forecasts in these files whose outcome is known, with it, in time order."""
        documents = self["outcomes"].assign(year=lambda rows: rows.released.str[:4].astype(int))
        facts = documents.columns.difference(TARGETS)
        outcomes = documents.melt(facts, TARGETS, "target", "outcome").dropna(subset="outcome")
        forecasts = pd.concat(self[name] for name in names if name in self)
        return forecasts.merge(outcomes).sort_values(["released", "id"], kind="stable")

    def statements(self) -> pd.DataFrame:
        """The decision statements of all folds."""
        return self.resolved("walk_forward").dropna(subset="decision_bp")

    def from_2017(self) -> pd.DataFrame:
        return self.resolved("from_2017", "longformer")

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.csv"
