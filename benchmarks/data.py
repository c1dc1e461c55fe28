"""Generated tables, the same on every run."""

import numpy as np
from numpy.typing import NDArray

DECIMALS = 6  # as in an exported data set; 17 digits would double the text


def linear_table(n_rows: int, n_predictors: int) -> dict[str, NDArray[np.float64]]:
    """Standard normal predictors `x1`, `x2`, ..., and a response `y` that is linear in them, plus noise."""
    rng = np.random.default_rng(0)
    predictors = rng.standard_normal((n_predictors, n_rows)).round(DECIMALS)
    response = 1 + rng.standard_normal(n_predictors) @ predictors + rng.standard_normal(n_rows)
    return {"y": response.round(DECIMALS)} | {f"x{j}": column for j, column in enumerate(predictors, start=1)}
