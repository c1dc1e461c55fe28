"""The result of a test of an assumption."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Test:
    """A statistic with its p-value, or the reason why the test does not apply."""

    statistic: float = np.nan
    p_value: float = np.nan
    df: int | None = None
    not_applicable: str | None = None  # the reason, if there is no result


def chi_square(statistic: float, df: int) -> Test:
    """The test of a statistic that is chi-square under the assumption."""
    return Test(statistic, float(special.chdtrc(df, statistic)), df)


def upper_normal(score: float) -> Test:
    """The one-sided test of a statistic that is standard normal under the assumption, and large where it fails."""
    return Test(score, float(special.ndtr(-score)))
