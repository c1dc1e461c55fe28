"""A formula fitted to a table: by least squares, by maximum likelihood, or robustly."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.design import build_matrix, offset_of, require_room
from steadfit.data.formula.terms import Formula
from steadfit.data.levels import Level
from steadfit.data.observations import ModelFrame
from steadfit.data.response import read_response
from steadfit.limits import Limits
from steadfit.stats.glm.covariance import model_covariance
from steadfit.stats.glm.families import BINOMIAL, GAUSSIAN, Family
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.robust import fit_robust
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.fit import LeastSquares


@dataclass(frozen=True)
class Fitted:
    """Any regression model. Tests, intervals and influence measures work on its last least-squares step."""

    data: ModelFrame
    fit: Fit
    covariance: Covariance  # behind every test and interval
    event: Level | bool | None  # what a binomial response counts

    @property
    def formula(self) -> Formula:
        """The formula, with `.` written out."""
        return self.data.coding.formula

    @property
    def least_squares(self) -> LeastSquares:
        """The coefficients and triangle, with the working weights and residuals."""
        return self.fit.least_squares


def fit_model(
    data: ModelFrame, family: Family = GAUSSIAN, link: Link = LINKS["identity"], c: float | None = None
) -> Fitted:
    """R: `lm` or `glm`; or with `c`, the point at which residuals are clipped, `robustbase::glmrob`."""
    response = read_response(data.coding.formula.response, data.table, family, trials=data.weights)
    weights = np.ones(data.table.n_rows) if data.weights is None else data.weights
    if c is not None and family is BINOMIAL and (partial := weights != np.round(weights)).any():
        complaint = "is not a whole number. The weights of a robust binomial fit are numbers of trials."
        data.table.refuse_rows(partial, "invalid_weights", str(data.weights_column), complaint)
    fit = fit_glm(Model(data.x, response.values, weights, data.offset, family, link))
    fit = fit if c is None else fit_robust(fit, c)
    return Fitted(data, fit, model_covariance(fit), response.event)


def refit(fitted: Fitted, coding: Coding, limits: Limits) -> Fitted:
    """Another model of the same kind on the same rows, with its model-based covariance."""
    data, model = fitted.data, fitted.fit.model
    require_room(coding, data.table, limits)
    x, offset = build_matrix(coding, data.table, weights=data.weights), offset_of(coding.formula, data.table)
    return fit_model(replace(data, coding=coding, x=x, offset=offset), model.family, model.link, fitted.fit.c)
