"""The maximum-likelihood fit of a generalised linear model. R: `glm`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, divide
from steadfit.stats.glm.head_start import approach
from steadfit.stats.glm.model import ROUNDING_FLOOR, TOLERANCE, Convergence, Model, advance, relative_change
from steadfit.stats.least_squares import Factor, solve
from steadfit.stats.linear.fit import fit_linear
from steadfit.stats.matrix import Matrix

MAX_ITERATIONS = 200
MAX_HALVINGS = 40
# A Newton step this small cannot overshoot, and the deviance is too flat there to judge it.
SAFE_STEP = 1e-3
EXACT_FIT = 1e-14
OVERDISPERSED = 1.2
THINNING = 11  # a prime, so that rows in a repeating order are still all represented
ROWS_PER_COLUMN = 100
LARGE_CELLS = 1_000_000
CONCAVE = {("binomial", "probit"), ("binomial", "cloglog"), ("binomial", "log"), ("gamma", "log")}


@dataclass(frozen=True)
class GlmFit:
    model: Model
    coefficients: Floats  # (p,), centred coordinates, zero where aliased
    factor: Factor  # of the expected information, less the dispersion
    eta: Floats  # (n,)
    mu: Floats  # (n,)
    convergence: Convergence

    @property
    def df_residual(self) -> int:
        return len(self.mu) - self.factor.rank

    @property
    def is_regular(self) -> bool:
        """Whether the maximum was reached, and is finite and unique."""
        return self.convergence.converged and not self.convergence.separated and bool(self.factor.kept.all())

    @cached_property
    def pearson_dispersion(self) -> float:
        residuals = self.model.y - self.mu
        return divide(float(residuals @ (residuals / self.model.variances(self.mu))), self.df_residual)

    @property
    def dispersion(self) -> float:
        return self.pearson_dispersion if self.model.family.free_dispersion else 1.0


def fit_glm(model: Model, start: Floats | None = None) -> GlmFit:
    """`start` may give coefficients near the answer. It changes the time taken, not the fit."""
    if not model.is_linear:
        if not _has_one_peak(model):
            return _iterate(model, None)
        start = _head_start(model) if start is None else start
        fit = None if start is None else _iterate(model, start)
        # Where the answer is not unique or not finite, it must not depend on where the search began.
        return fit if fit is not None and fit.is_regular else _iterate(model, None)
    linear = fit_linear(model.x, model.y, model.weights, model.offset)
    mu = model.y - linear.residuals
    return GlmFit(model, linear.coefficients, linear.factor, mu, mu, Convergence(True, 1, last_change=0.0))


def is_overdispersed(dispersion: float, df: float) -> bool:
    """Whether Pearson's estimate is plainly above 1, where its standard error would be near sqrt(2 / df)."""
    return dispersion > OVERDISPERSED and (dispersion - 1) * math.sqrt(df / 2) > 3


@np.errstate(all="ignore")
def null_deviance(model: Model) -> float:
    """The deviance with the intercept and offset alone."""
    if not model.x.intercept:
        return model.deviance(model.link.mean(np.zeros_like(model.y) + model.offset))
    if isinstance(model.offset, float):
        if model.y.min() == model.y.max():
            return 0.0
        return model.deviance(np.full_like(model.y, np.average(model.y, weights=model.weights)))
    fit = fit_glm(replace(model, x=Matrix.plain(np.ones((len(model.y), 1)), intercept=True)))
    return model.deviance(fit.mu) if fit.convergence.converged else np.nan


@np.errstate(all="ignore")
def _head_start(model: Model) -> Floats | None:
    """For a large model, coefficients from the fit to every few rows, improved on all of them."""
    n_rows, width = model.x.dense.shape
    if (
        n_rows < THINNING * ROWS_PER_COLUMN * model.x.n_columns
        or n_rows * width < LARGE_CELLS
        or not model.link.unitless
    ):
        return None
    try:
        part = fit_glm(model.take(np.arange(0, n_rows, THINNING)))
    except Refusal:
        return None
    return approach(model, part.coefficients, part.factor, 1 / THINNING) if part.is_regular else None


def _has_one_peak(model: Model) -> bool:
    """Whether the log-likelihood is concave. If not, an outlier can raise a second peak, and the start picks one."""
    return model.link.name == model.family.canonical_link or (model.family.name, model.link.name) in CONCAVE


@np.errstate(all="ignore")
def _iterate(model: Model, start: Floats | None) -> GlmFit:
    """Newton's method as reweighted least squares on the increments, so each step mends the last."""
    # The first means may come from y, not from coefficients. `gap` is what X b + offset then lacks of eta.
    coefficients, eta, mu, gap = _start(model, start)
    deviance, record, kept = np.inf if gap is not None else model.deviance(mu), Convergence(), None
    # Under the canonical link the steps are exactly Newton's, and what one leaves is about its square.
    canonical = model.link.name == model.family.canonical_link
    tolerance = ROUNDING_FLOOR if canonical else TOLERANCE
    while not record.converged and record.iterations < MAX_ITERATIONS:
        score, curvature = _derivatives(model, eta, mu, observed=gap is None)
        working = score / curvature
        step = solve(model.x, working if gap is None else working + gap, curvature, kept)
        kept = step.factor.kept if kept is None else kept
        change = model.x.dot(step.coefficients)
        if gap is not None:
            change -= gap
        size = relative_change(model, eta, change)
        found = _step_length(model, eta, change, deviance, check=gap is not None or size > SAFE_STEP)
        if found is None:
            break
        halvings, eta, mu, deviance = found
        coefficients += step.coefficients / 2**halvings
        record = advance(record, model, mu, change, size if gap is None else np.inf, halvings, tolerance)
        if gap is not None and halvings:
            gap, deviance = gap * (1 - 0.5**halvings), np.inf
        else:
            gap = None
    if gap is not None:
        raise _no_valid_fit(model)
    if (np.abs(model.y - mu) <= EXACT_FIT * np.abs(mu)).all():
        mu = model.y  # else rounding error would pass for a dispersion
    factor = step.factor
    if not canonical or record.last_change > SAFE_STEP:
        factor = solve(model.x, working, _derivatives(model, eta, mu, observed=False)[1], kept).factor
    return GlmFit(model, coefficients, factor, eta, mu, record)


def _start(model: Model, coefficients: Floats | None) -> tuple[Floats, Floats, Floats, Floats | None]:
    if coefficients is not None:
        eta = model.x.dot(coefficients) + model.offset
        if model.family.admits(mu := model.link.mean(eta)):
            return coefficients.copy(), eta, mu, None
    first = model.family.start(model.y, model.weights)
    for mu in (first, np.full_like(first, np.abs(first).mean())):
        eta = model.link.apply(mu)
        if np.isfinite(eta).all() and model.family.admits(model.link.mean(eta)):
            return np.zeros(model.x.n_columns), eta, mu, eta - model.offset
    raise _no_valid_fit(model)


def _derivatives(model: Model, eta: Floats, mu: Floats, *, observed: bool) -> tuple[Floats, Floats]:
    """The log-likelihood's first derivative in eta, and minus its second, expected or `observed`."""
    slope = model.link.slope(eta, mu)
    scaled_slope = slope / model.variances(mu)
    score, information = scaled_slope * (model.y - mu), np.maximum(scaled_slope * slope, 1e-300)
    if observed and model.link.name != model.family.canonical_link:
        # Fisher scoring crawls, or cycles, when outliers pull the observed curvature from the expected.
        bend = model.link.bend(eta, mu) - slope * model.family.variance_growth(mu)
        information = np.maximum(information - score * bend, 1e-3 * information)
    return score, information


def _step_length(
    model: Model, eta: Floats, change: Floats, deviance: float, *, check: bool
) -> tuple[int, Floats, Floats, float] | None:
    """Halve a step until its means are possible and, with `check`, the deviance does not rise."""
    for halvings in range(MAX_HALVINGS):
        trial = eta + change * 0.5**halvings
        mu = model.link.mean(trial)
        if model.family.admits(mu):
            reached = model.deviance(mu) if check else deviance
            if reached <= deviance * (1 + 1e-12):
                return halvings, trial, mu, reached
    return None


def _no_valid_fit(model: Model) -> Refusal:
    return Refusal(
        "no_valid_fit",
        f"With the {model.link.name} link, no coefficients were found that give every row a possible "
        f"{model.family.name} mean. Check the response, or use the {model.family.default_link} link.",
    )
