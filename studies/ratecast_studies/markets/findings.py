"""What a study returns: tables by name, among them `tests`."""

from collections.abc import Iterable

import pandas as pd
from statsmodels.stats.multitest import multipletests

from ratecast_studies.scores import Estimate

Tables = dict[str, pd.DataFrame]
Test = tuple[str, str, str, Estimate]  # the question, what it is asked of, and the case


def tests_table(tests: Iterable[Test]) -> pd.DataFrame:
    """All of a study's tests are one family for Holm's correction."""
    rows = [(*names, *estimate) for *names, estimate in tests]
    table = pd.DataFrame(rows, columns=["question", "subject", "case", *Estimate._fields])
    return table.assign(p_holm=multipletests(table.p.fillna(1), method="holm")[1])
