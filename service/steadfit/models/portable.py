"""A fit reduced to what predictions need, and its portable form, which comes back as untrusted input."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable, variable_of
from steadfit.errors import Refusal
from steadfit.models.fitted import Fitted
from steadfit.stats.arrays import Floats
from steadfit.stats.least_squares import qr_of
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.prediction import ReducedFit
from steadfit.stats.polynomials import Polynomials
from steadfit_schemas.portable_model import ModelPolynomials, PortableModel


@dataclass(frozen=True)
class StoredModel:
    coding: Coding
    centre: Floats
    reduced: ReducedFit
    weights: str | None
    ranges: dict[str, list[float]]


def reduce_fit(model: Fitted) -> StoredModel:
    """Keep what predictions need, and no row of data."""
    fit, table = model.least_squares, model.data.table
    # Inverted again as `unpack` does it, so that the data and the portable model agree to the last bit.
    qr = qr_of(np.ascontiguousarray(fit.qr.triangle), fit.qr.kept, fit.qr.floors)
    reduced = ReducedFit(fit.coefficients, qr, model.covariance, float(fit.x.quadratic_forms(qr.root).max()))
    columns = {name: table.numbers(name) for name in model.data.coding.numeric_columns()}
    ranges = {name: [float(values.min()), float(values.max())] for name, values in columns.items()}
    return StoredModel(model.data.coding, fit.x.centre, reduced, model.data.weights_column, ranges)


def pack(stored: StoredModel) -> PortableModel:
    """The portable form, in the latest format."""
    coding, formula, reduced = stored.coding, stored.coding.formula, stored.reduced
    qr, covariance = reduced.qr, reduced.covariance
    return PortableModel.model_construct(
        format_version=1,
        response=formula.response.label,
        intercept=formula.intercept,
        terms=[[variable.label for variable in term] for term in formula.terms],
        offsets=[offset.label for offset in formula.offsets],
        weights=stored.weights,
        levels={label: list(map(str, levels)) for label, levels in coding.levels.items()},
        polynomials={
            label: ModelPolynomials(shifts=list(basis.shifts), norms=list(basis.norms))
            for label, basis in coding.polynomials.items()
        },
        ranges=stored.ranges,
        centre=stored.centre.tolist(),
        centred_coefficients=reduced.coefficients.tolist(),
        aliased=(~qr.kept).tolist(),
        alias_floors=qr.floors.tolist(),
        triangle=qr.triangle.tolist(),
        max_variance_ratio=reduced.max_variance_ratio,
        sigma=covariance.sigma if covariance.df else None,
        df=int(covariance.df),
        sandwich=None if covariance.sandwich is None else covariance.sandwich.tolist(),
    )


def unpack(model: PortableModel) -> StoredModel:
    """A caller's portable model, checked for consistency."""
    coding = _coding(model)
    width, rank = coding.n_columns, model.aliased.count(False)
    for name in ("centre", "centred_coefficients", "aliased", "alias_floors"):
        _require(len(getattr(model, name)) == width, name)
    kept = ~np.array(model.aliased, dtype=bool)
    triangle = _matrix(model.triangle, rank, width, "triangle")
    _require(bool(triangle[:, kept].diagonal().all()) and not np.tril(triangle[:, kept], -1).any(), "triangle")
    qr = qr_of(triangle, kept, np.array(model.alias_floors))
    _require(bool(np.isfinite(qr.root).all()), "triangle")
    _require((model.sigma is None) == (model.df == 0) and (model.sigma or 0.0) < 1e150, "sigma")
    _require(model.ranges.keys() == set(coding.numeric_columns()), "ranges")
    sandwich = None if model.sandwich is None else _matrix(model.sandwich, rank, rank, "sandwich")
    covariance = Covariance(math.nan if model.sigma is None else model.sigma, model.df, sandwich)
    reduced = ReducedFit(np.array(model.centred_coefficients), qr, covariance, model.max_variance_ratio)
    return StoredModel(coding, np.array(model.centre), reduced, model.weights, model.ranges)


def _coding(model: PortableModel) -> Coding:
    def variable(text: str) -> Variable:
        return variable_of(parse_expression(text, "model"))

    terms = tuple(tuple(map(variable, term)) for term in model.terms)
    formula = Formula(variable(model.response), model.intercept, terms, tuple(map(variable, model.offsets)))
    _require(all(len(set(term)) == len(term) for term in terms), "terms")
    _require(all(v.role != "offset" for v in formula.variables), "terms")
    factors = {v.label for v in formula.variables if v.role == "factor"}
    bare = {v.label for v in formula.variables if v.role == "plain" and v.column is not None}
    _require(factors <= model.levels.keys() <= factors | bare, "levels")
    _require(all(len(set(levels)) == len(levels) for levels in model.levels.values()), "levels")
    degrees = {v.label: (v.degree, v.degree + 1) for v in formula.variables if v.role == "poly"}
    _require(degrees == {label: (len(b.shifts), len(b.norms)) for label, b in model.polynomials.items()}, "polynomials")
    coding = Coding(
        formula,
        {label: tuple(levels) for label, levels in model.levels.items()},
        {label: Polynomials(tuple(basis.shifts), tuple(basis.norms)) for label, basis in model.polynomials.items()},
    )
    _require(all(coding.spans), "levels")
    return coding


def _matrix(rows: list[list[float]], n_rows: int, n_columns: int, part: str) -> Floats:
    _require(len(rows) == n_rows and all(len(row) == n_columns for row in rows), part)
    return np.array(rows, dtype=np.float64).reshape(n_rows, n_columns)


def _require(consistent: bool, part: str) -> None:
    if not consistent:
        detail = f"`model.{part}` does not agree with the rest of the model. Send it as /fit/ols returned it."
        raise Refusal("invalid_model", detail)
