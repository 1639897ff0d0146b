"""Regressions of market moves on signals, with HC3 errors and their diagnostics."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor

from ratecast_studies.scores import Estimate, coefficient

_ROWS_PER_TERM = 3


def regress(
    rows: pd.DataFrame, outcome: str, terms: list[str], controls: list[str]
) -> tuple[dict[str, Estimate], dict[str, Any]] | None:
    """Each term's effect per standard deviation, and the diagnostics. None with too few rows."""
    rows = rows[[outcome, *terms, *controls]].dropna()
    x = rows.drop(columns=outcome).loc[:, lambda columns: columns.nunique() > 1]
    if x.empty or len(x) < _ROWS_PER_TERM * (x.shape[1] + 1):
        return None
    design = np.c_[(x - x.mean()) / x.std(), np.ones(len(x))]
    fit = OLS(rows[outcome].to_numpy(), design).fit(cov_type="HC3", use_t=True)
    # White's test on the fitted values: every cross product would be too many for these samples.
    white = np.vander(fit.fittedvalues, 3)
    return {name: coefficient(fit, at) for at, name in enumerate(x) if name in terms}, {
        "n": len(x),
        "r_squared": fit.rsquared,
        "breusch_pagan_p": het_breuschpagan(fit.resid, design)[1],
        "white_p": het_breuschpagan(fit.resid, white)[1],
        "largest_vif": max(variance_inflation_factor(design, at) for at in range(x.shape[1])),
    }
