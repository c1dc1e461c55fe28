"""The maximum-likelihood fit of a generalised linear model. R: `glm`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, divide
from steadfit.stats.glm.model import ROUNDING_FLOOR, TOLERANCE, Convergence, Model, advance, relative_change
from steadfit.stats.glm.scoring import approach
from steadfit.stats.least_squares import QR, decompose, solve
from steadfit.stats.linear.fit import LeastSquares, fit_each, solved

MAX_ITERATIONS = 200
MAX_HALVINGS = 40
# A Newton step this small cannot overshoot, and the deviance is too flat there to judge it.
SAFE_STEP = 1e-3
EXACT_FIT = 1e-14
THINNING = 11  # a prime, so that rows in a repeating order are still all represented
CLOSE_ENOUGH = 1e-9  # the root mean square of a head start's next step, in standard deviations of one response
ROWS_PER_COLUMN = 100
LARGE_CELLS = 1_000_000
CONCAVE = {("binomial", "probit"), ("binomial", "cloglog")}
CONCAVE |= {(family, "log") for family in ("binomial", "gamma", "negative_binomial")}
SHRINKAGES = (0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-6)


@dataclass(frozen=True)
class Fit:
    """A linear, generalised or robust fit."""

    model: Model
    least_squares: LeastSquares  # the weighted regression that the fit solves, with working weights and residuals
    eta: Floats  # (n,)
    mu: Floats  # (n,)
    dispersion: float
    convergence: Convergence
    c: float | None = None  # where a robust fit clips its Pearson residuals

    @property
    def coefficients(self) -> Floats:
        """(p,), in centred coordinates, and zero where aliased."""
        return self.least_squares.coefficients

    @property
    def qr(self) -> QR:
        """The factor of X'WX, the expected information times the dispersion; or of a robust fit's equations' slope."""
        return self.least_squares.qr

    @property
    def df_residual(self) -> int:
        """The rows less the rank."""
        return self.least_squares.df_residual

    @property
    def df_dispersion(self) -> float:
        """The degrees of freedom of t and F tests: infinite, for normal ones, if the dispersion is known."""
        return self.df_residual if self.model.family.free_dispersion else np.inf

    @cached_property
    def deviance(self) -> float:
        """The unscaled deviance. R: `deviance`."""
        return self.model.deviance(self.mu)

    @property
    def n_parameters(self) -> int:
        """The rank, and one for an estimated dispersion or theta."""
        return self.qr.rank + (self.model.family.free_dispersion or self.model.family.theta is not None)

    @property
    def is_least_squares(self) -> bool:
        """Whether it is a linear model's fit, and not a robust one."""
        return self.model.is_linear and self.c is None

    @property
    def is_regular(self) -> bool:
        """Whether the maximum was reached, and is finite and unique."""
        return self.convergence.converged and not self.convergence.separated and bool(self.qr.kept.all())

    @property
    def on_boundary(self) -> bool:
        """Whether finite coefficients put some mean on the edge of its range."""
        return not self.convergence.separated and self.model.can_overshoot and bool(self.model.at_bound(self.mu).any())

    @property
    def spread(self) -> Floats:
        """Each response's standard deviation."""
        return np.sqrt(self.dispersion * self.model.variances(self.mu))

    @property
    def pearson_dispersion(self) -> float:
        """sum (y - mu)^2 / v, over the residual degrees of freedom."""
        return _pearson_dispersion(self.model, self.mu, self.df_residual)

    @property
    def pearson_residuals(self) -> Floats:
        """(y - mu) / sqrt(v), not scaled by the dispersion."""
        return (self.model.y - self.mu) / np.sqrt(self.model.variances(self.mu))

    @property
    def deviance_residuals(self) -> Floats:
        """The signed root of each row's part of the deviance."""
        model = self.model
        if self.is_least_squares:
            return self.least_squares.weighted_residuals
        parts = np.maximum(model.weights * model.family.unit_deviance(model.y, self.mu), 0)
        return np.sign(model.y - self.mu) * np.sqrt(parts)


def fit_glm(model: Model, start: Floats | None = None) -> Fit:
    """Maximise the likelihood by iteratively reweighted least squares, with any theta held. R: `glm.fit`.

    `start` may give coefficients near the answer. It changes the time taken, not the fit.
    """
    if not model.is_linear:
        if not has_one_peak(model):
            return _from_scratch(model)
        start = _head_start(model) if start is None else start
        fit = None if start is None else _iterate(model, start)
        # Where the answer is not unique or not finite, it must not depend on where the search began.
        return fit if fit is not None and fit.is_regular else _from_scratch(model)
    (fit,) = fit_linear_models([model])
    return fit


def fit_linear_models(models: Sequence[Model]) -> Iterator[Fit]:
    """Linear models that differ only in their response, and so share one factorisation."""
    first = models[0]
    weights = None if (first.weights == 1).all() else first.weights
    for model, linear in zip(models, fit_each(first.x, [m.y for m in models], weights, first.offset), strict=True):
        mu = model.y - linear.residuals
        yield Fit(model, linear, mu, mu, linear.variance, Convergence(True, 1, last_change=0.0))


def _from_scratch(model: Model) -> Fit:
    """Steps can jam against the edge of the possible means, though the maximum lies inside."""
    if not model.can_overshoot or model.family.distribution == "gaussian":
        return _iterate(model, None)
    fits = []
    with suppress(Refusal):
        fits.append(fit := _iterate(model, None))
        if fit.convergence.converged and not model.at_bound(fit.mu).any():
            return fit
    with suppress(Refusal):
        fits.append(_iterate(model, _inside_start(model)))
    if not fits:
        raise _no_valid_fit(model)
    return min(fits, key=lambda fit: fit.deviance * (1 - 1e-9 * fit.convergence.converged))


@np.errstate(all="ignore")
def _inside_start(model: Model) -> Floats | None:
    """Fit responses that are shrunk toward their mean, less and less. Off the edge, each repels the fit from it."""
    mean, start = np.average(model.y, weights=model.weights, keepdims=True), None
    if not model.family.admits(mean):
        raise _no_valid_fit(model)
    if model.x.intercept:
        worst_offset = np.max(model.offset) if model.link.name == "log" else np.min(model.offset)
        start = np.eye(1, model.x.n_columns)[0] * (model.link.apply(mean) - worst_offset)
    for share in SHRINKAGES:
        start = _iterate(replace(model, y=model.y + share * (mean - model.y)), start).coefficients
    return start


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
    if not part.is_regular:
        return None
    return approach(model, part.coefficients, part.qr.root / THINNING**0.5, CLOSE_ENOUGH**2 * n_rows)[0]


def step_tolerance(model: Model) -> float:
    """The step that ends a fit. Under the canonical link it is exactly Newton's, and leaves about its square."""
    return ROUNDING_FLOOR if model.link.name == model.family.canonical_link else TOLERANCE


def has_one_peak(model: Model) -> bool:
    """Whether the log-likelihood is concave. If not, an outlier can raise a second peak, and the start picks one."""
    return model.link.name == model.family.canonical_link or (model.family.distribution, model.link.name) in CONCAVE


@np.errstate(all="ignore")
def _iterate(model: Model, start: Floats | None) -> Fit:
    """Newton's method as reweighted least squares on the increments, so each step mends the last."""
    # The first eta is the link of starting means, which no coefficients need give.
    # Then `gap` is eta - offset - X b, until a full step closes it.
    coefficients, eta, mu, gap = _start(model, start)
    deviance, record, kept = np.inf if gap is not None else model.deviance(mu), Convergence(), None
    canonical, tolerance = model.link.name == model.family.canonical_link, step_tolerance(model)
    while not record.converged and record.iterations < MAX_ITERATIONS:
        score, curvature = derivatives(model, eta, mu, observed=gap is None)
        working = score / curvature
        step = solve(model.x, working if gap is None else working + gap, curvature, kept)
        kept = step.qr.kept if kept is None else kept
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
    qr, (score, information) = step.qr, derivatives(model, eta, mu, observed=False)
    if not canonical or record.last_change > SAFE_STEP:
        qr = decompose(model.x, information, kept)
    last_step = solved(model.x, eta - model.offset, score / information, information, coefficients, qr)
    dispersion = _pearson_dispersion(model, mu, last_step.df_residual) if model.family.free_dispersion else 1.0
    return Fit(model, last_step, eta, mu, dispersion, record)


def _pearson_dispersion(model: Model, mu: Floats, df: int) -> float:
    residuals = model.y - mu
    return divide(residuals @ (residuals / model.variances(mu)), df)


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


def derivatives(model: Model, eta: Floats, mu: Floats, *, observed: bool) -> tuple[Floats, Floats]:
    """The log-likelihood's first derivative in eta, and minus its second, expected or `observed`."""
    slope = model.link.slope(eta, mu)
    scaled_slope = slope / model.variances(mu)
    score, information = scaled_slope * (model.y - mu), np.maximum(scaled_slope * slope, 1e-300)
    if observed and model.link.name != model.family.canonical_link:
        # Fisher scoring crawls, or cycles, when outliers pull the observed curvature from the expected.
        correction = model.link.curvature(eta, mu) - slope * model.family.variance_growth(mu)
        information = np.maximum(information - score * correction, 1e-3 * information)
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
