"""The covariance that a fit has under its own model, and its Wald tests."""

import math

import numpy as np

from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.robust import sandwich_root
from steadfit.stats.inference import Coefficients
from steadfit.stats.linear.covariance import Covariance, coefficient_table


def model_covariance(fit: Fit) -> Covariance:
    """As in R, tests use t where a maximum-likelihood fit estimates its dispersion, and are otherwise normal."""
    if fit.c is not None:
        return Covariance(1.0, np.inf, sandwich_root(fit, fit.c))
    return Covariance(math.sqrt(fit.dispersion), fit.df_residual if fit.model.family.free_dispersion else np.inf)


def wald_tests(fit: Fit, covariance: Covariance, level: float) -> Coefficients:
    """The table of a fit's coefficients."""
    return coefficient_table(fit.model.x, fit.coefficients, fit.qr.root, fit.qr.kept, covariance, level)
