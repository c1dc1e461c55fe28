"""A formula fitted to a table: by least squares, by maximum likelihood, or robustly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.design import build_matrix, offset_of, require_room
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable
from steadfit.data.levels import Level, cluster_codes
from steadfit.data.observations import ModelFrame
from steadfit.data.response import read_response, trials_of, with_event
from steadfit.limits import Limits
from steadfit.stats.glm.covariance import model_covariance
from steadfit.stats.glm.families import BINOMIAL, GAUSSIAN, Family
from steadfit.stats.glm.fit import Fit, fit_linear_models
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.negative_binomial import fit_likelihood
from steadfit.stats.glm.robust import fit_robust
from steadfit.stats.linear.covariance import Covariance, Sandwich, clustered, heteroscedastic
from steadfit.stats.linear.fit import LeastSquares


@dataclass(frozen=True)
class Kind:
    """What kind of model is asked for."""

    family: Family = GAUSSIAN
    link: Link = LINKS["identity"]
    c: float | None = None  # where a robust fit clips its residuals
    event: Level | bool | None = None  # the value that a binomial response is to count

    @property
    def is_linear(self) -> bool:
        """Whether it is ordinary least squares."""
        return self.family is GAUSSIAN and self.link.name == "identity" and self.c is None


LINEAR = Kind()


@dataclass(frozen=True)
class Fitted:
    """Any regression model. Tests, intervals and influence measures work on its last least-squares step."""

    data: ModelFrame
    kind: Kind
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


def model_of(data: ModelFrame, kind: Kind, variable: Variable | None = None) -> tuple[Model, Level | bool | None]:
    """The arrays to fit, to the formula's response or another `variable`, and what a binomial one counts."""
    variable = variable or data.coding.formula.response
    response = read_response(variable, data.table, kind.family, trials=data.weights)
    response = with_event(response, kind.event)
    weights = data.row_weights
    if kind.c is not None and kind.family is BINOMIAL and (partial := weights != np.round(weights)).any():
        complaint = "is not a whole number. The weights of a robust binomial fit are numbers of trials."
        data.table.refuse_rows(partial, "invalid_weights", str(data.weights_column), complaint)
    has_trials = variable.role == "counts" and bool(trials_of(variable, data.table).max() > 1)
    return Model(data.x, response.values, weights, data.offset, kind.family, kind.link, has_trials), response.event


def fit_model(data: ModelFrame, kind: Kind = LINEAR) -> Fitted:
    """Fit a model of any kind to its rows. R: `lm`, `glm`, `MASS::glm.nb` or `robustbase::glmrob`."""
    model, event = model_of(data, kind)
    fit = fit_likelihood(model)
    fit = fit if kind.c is None else fit_robust(fit, kind.c)
    return Fitted(data, kind, fit, model_covariance(fit), event)


def fit_responses(data: ModelFrame, responses: Sequence[tuple[Variable, Kind]]) -> Iterator[Fitted]:
    """Fits of one family by maximum likelihood, to several responses on the same rows."""
    models, events = zip(*(model_of(data, kind, variable) for variable, kind in responses), strict=True)
    fits = fit_linear_models(models) if models[0].is_linear else map(fit_likelihood, models)
    for (variable, kind), fit, event in zip(responses, fits, events, strict=True):
        coding = replace(data.coding, formula=replace(data.coding.formula, response=variable))
        yield Fitted(replace(data, coding=coding), kind, fit, model_covariance(fit), event)


def with_sandwich(model: Fitted, sandwich: Sandwich | Literal["classical", "cluster"], cluster: str | None) -> Fitted:
    """The same fit, with errors that allow for unequal variances or for the groups of the column `cluster`."""
    fit, table = model.least_squares, model.data.table
    if sandwich == "classical":
        return model
    if fit.df_residual == 0:  # a sandwich has no residual to go by
        return replace(model, covariance=Covariance(np.nan, 0))
    if sandwich == "cluster":
        codes = cluster_codes(table, str(cluster))
        return replace(model, covariance=clustered(fit, model.covariance, codes, linear=model.kind.is_linear))
    leverage = fit.leverage() if sandwich in ("HC2", "HC3") else None
    if leverage is not None and (leverage == 1).any():
        complaint = f"is fitted with leverage 1, where the `covariance` {sandwich} is 0/0. Merge rare levels."
        table.refuse_rows(leverage == 1, "leverage_one", model.formula.response.label, complaint)
    return replace(model, covariance=heteroscedastic(fit, model.covariance, sandwich, leverage))


def recode(data: ModelFrame, coding: Coding, limits: Limits) -> ModelFrame:
    """The same rows under other terms."""
    require_room(coding, data.table, limits)
    x, offset = build_matrix(coding, data.table, weights=data.weights), offset_of(coding.formula, data.table)
    return replace(data, coding=coding, x=x, offset=offset)
