"""The linear model of a request: the first step of every job that works on one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from steadfit.data.coding import Coding
from steadfit.data.design import build_matrix, offset_of
from steadfit.data.formula.terms import Formula
from steadfit.data.observations import Observations
from steadfit.data.response import read_response
from steadfit.jobs.parts import alias_notices, row_notices
from steadfit.stats.linear.fit import LinearFit, fit_linear
from steadfit_schemas.common import Notice


@dataclass(frozen=True)
class LinearModel:
    data: Observations
    fit: LinearFit

    @property
    def formula(self) -> Formula:
        return self.data.coding.formula


def fit_observations(data: Observations) -> LinearModel:
    y = read_response(data.coding.formula.response, data.table).values
    return LinearModel(data, fit_linear(data.x, y, data.weights, data.offset))


def refit(model: LinearModel, coding: Coding) -> LinearModel:
    """Another model on the same rows."""
    table = model.data.table
    x, offset = build_matrix(coding, table, weights=model.data.weights), offset_of(coding.formula, table)
    return fit_observations(replace(model.data, coding=coding, x=x, offset=offset))


def fit_notices(model: LinearModel) -> Iterator[Notice]:
    yield from row_notices(model.data)
    yield from alias_notices(model.data.coding, model.fit.factor)
    if model.fit.df_residual == 0:
        yield Notice(
            code="saturated_model",
            message="The model has as many coefficients as rows, so sigma and all that rests on it are null. "
            "Use fewer terms or more rows.",
        )
    elif model.fit.ss_error == 0:
        yield Notice(
            code="perfect_fit",
            message="Every residual is zero, so tests, likelihoods and scaled residuals are null. "
            "Check that the response varies, and that no term is computed from it.",
        )
