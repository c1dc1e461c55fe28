"""The covariance that a fit has under its own model, and its Wald tests."""

import math

import numpy as np

from steadfit.stats.arrays import divide
from steadfit.stats.glm.families import GAUSSIAN
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.robust import sandwich_root
from steadfit.stats.inference import Coefficients
from steadfit.stats.linear.covariance import Covariance, coefficient_table


def model_covariance(fit: Fit) -> Covariance:
    """The coefficients' covariance if the model is right: dispersion (X'WX)^-1, or a robust fit's own. R: `vcov`.

    Tests use t where the dispersion is estimated, and are otherwise normal.
    """
    df = fit.df_dispersion
    if fit.c is None:
        return Covariance(math.sqrt(fit.dispersion), df)
    if fit.model.family is GAUSSIAN and fit.dispersion > 0:
        return Covariance(_huber_sigma(fit, fit.c), df)
    return Covariance(1.0, df, sandwich_root(fit, fit.c))


def wald_tests(fit: Fit, covariance: Covariance, level: float) -> Coefficients:
    """The table of a fit's coefficients."""
    return coefficient_table(fit.model.x, fit.coefficients, fit.qr.root, fit.qr.kept, covariance, level)


def _huber_sigma(fit: Fit, c: float) -> float:
    """From the residuals' own psi and psi', with Huber's factor K for small samples. R: `summary.rlm`."""
    residuals = fit.pearson_residuals / math.sqrt(fit.dispersion)
    unclipped, psi = np.abs(residuals) <= c, residuals.clip(-c, c)
    share = float(unclipped.mean())
    factor = 1 + divide(fit.qr.rank * (1 - share), (len(psi) - 1) * share)
    # The fit's triangle holds the slope that psi has on average at the normal, which is taken out again.
    return math.sqrt(divide(psi @ psi, fit.df_residual) * math.erf(c / math.sqrt(2))) * divide(factor, share)
