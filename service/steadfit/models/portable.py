"""The portable form of a stored model, which comes back as untrusted input."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.formula.learning import needs_data
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.syntax import write
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable, variable_of
from steadfit.data.levels import Level
from steadfit.errors import Refusal
from steadfit.models.fitted import Fitted
from steadfit.models.stored import StoredModel, reduce_fit
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import family_named
from steadfit.stats.glm.links import LINKS
from steadfit.stats.glm.overdispersion import is_overdispersed
from steadfit.stats.glm.prediction import ResponseModel
from steadfit.stats.least_squares import qr_of
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.prediction import ReducedFit
from steadfit.stats.linear.smearing import Smearing
from steadfit.stats.polynomials import Polynomials
from steadfit_schemas.portable_model import ModelFamily, ModelPolynomials, ModelSmearing, PortableModel


def portable(model: Fitted) -> PortableModel:
    """The portable form, in the latest format. A fit that failed has none."""
    fit, sandwich = model.fit, model.covariance.sandwich
    finite = all(np.isfinite(part).all() for part in (fit.qr.root, fit.qr.floors, sandwich) if part is not None)
    if not (finite and fit.convergence.converged):
        detail = "The fit did not settle, so there is no `model` to store. Leave out `include`, and read its warnings."
        raise Refusal("not_converged", detail)
    cautions = {
        "overdispersion": is_overdispersed(fit),
        "separation": fit.convergence.separated,
        "boundary_fit": fit.on_boundary,
    }
    return _pack(reduce_fit(model, original=True), [code for code, applies in cautions.items() if applies])


def _pack(stored: StoredModel, cautions: list[str]) -> PortableModel:
    coding, formula, reduced = stored.coding, stored.coding.formula, stored.reduced
    qr, covariance, smearing = reduced.qr, reduced.covariance, stored.smearing
    definitions = {v.label: write(v.definition) for v in (formula.response, *formula.variables, *formula.offsets)}
    return PortableModel.model_construct(
        format_version=2,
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
        df=_finite(covariance.df, int),
        sandwich=None if covariance.sandwich is None else covariance.sandwich.tolist(),
        definitions={label: text for label, text in definitions.items() if text != label},
        cautions=cautions,
        dates=sorted(coding.dates),
        family=None if stored.response is None else _pack_family(stored.response, stored.event),
        smearing=smearing
        and ModelSmearing(
            points=smearing.points.tolist(),
            shares=smearing.shares.tolist(),
            n_obs=smearing.n_obs,
            weight=smearing.weight,
            excess=smearing.excess,
        ),
    )


def _pack_family(response: ResponseModel, event: Level | bool | None) -> ModelFamily:
    return ModelFamily.model_construct(
        name=response.family.name,
        link=response.link.name,
        dispersion=_finite(response.dispersion, float),
        theta=_finite(response.family.theta or math.inf, float),
        df=_finite(response.df, int),
        binary=response.binary,
        whole=response.whole,
        event=event,
    )


def _finite(value: float, kind: Callable[[float], Any]) -> Any:
    return kind(value) if math.isfinite(value) else None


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
    covariance = Covariance(_or(model.sigma, math.nan), _or(model.df, math.inf), sandwich)
    reduced = ReducedFit(np.array(model.centred_coefficients), qr, covariance, model.max_variance_ratio)
    response, event, smearing = None, None, None
    if given := model.family:
        _require(given.theta is None or given.name == "negative_binomial", "family")
        family, dispersion = family_named(given.name, given.theta), _or(given.dispersion, math.nan)
        response = ResponseModel(
            family, LINKS[given.link], dispersion, _or(given.df, math.inf), given.binary, given.whole
        )
        event = given.event
    if nodes := model.smearing:
        _require(len(nodes.points) == len(nodes.shares) and not response, "smearing")
        smearing = Smearing(np.array(nodes.points), np.array(nodes.shares), nodes.n_obs, nodes.weight, nodes.excess)
    return StoredModel(coding, np.array(model.centre), reduced, model.weights, model.ranges, response, event, smearing)


def _or(value: float | None, absent: float) -> float:
    return absent if value is None else value


def _coding(model: PortableModel) -> Coding:
    def variable(label: str) -> Variable:
        found = variable_of(parse_expression(model.definitions.get(label, label), "model"), label)
        _require(not needs_data(found.definition), "definitions")
        return found

    terms = tuple(tuple(map(variable, term)) for term in model.terms)
    formula = Formula(variable(model.response), model.intercept, terms, tuple(map(variable, model.offsets)))
    _require(all(len(set(term)) == len(term) for term in terms), "terms")
    _require(all(v.role not in ("offset", "counts") for v in formula.variables), "terms")
    factors = {v.label for v in formula.variables if v.role == "factor"}
    bare = {v.label for v in formula.variables if v.role == "plain" and v.column is not None}
    _require(factors <= model.levels.keys() <= factors | bare, "levels")
    _require(all(len(set(levels)) == len(levels) for levels in model.levels.values()), "levels")
    degrees = {v.label: (v.width, v.width + 1) for v in formula.variables if v.role == "poly"}
    _require(degrees == {label: (len(b.shifts), len(b.norms)) for label, b in model.polynomials.items()}, "polynomials")
    coding = Coding(
        formula,
        {label: tuple(levels) for label, levels in model.levels.items()},
        {label: Polynomials(tuple(basis.shifts), tuple(basis.norms)) for label, basis in model.polynomials.items()},
        frozenset(model.dates),
    )
    _require(all(coding.spans), "levels")
    return coding


def _matrix(rows: list[list[float]], n_rows: int, n_columns: int, part: str) -> Floats:
    _require(len(rows) == n_rows and all(len(row) == n_columns for row in rows), part)
    return np.array(rows, dtype=np.float64).reshape(n_rows, n_columns)


def _require(consistent: bool, part: str) -> None:
    if not consistent:
        detail = f"`model.{part}` does not agree with the rest of the model. Send it as it was returned."
        raise Refusal("invalid_model", detail)
