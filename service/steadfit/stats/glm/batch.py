"""The fits of many small groups at once.

It takes the plain Newton steps of `fit.py`, and only says which fits they settle. A group that needs more, for its
collinear columns, separation or an exact fit, is left to be fitted alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.fit import Fit, derivatives, has_one_peak, step_tolerance
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.overdispersion import overdispersed
from steadfit.stats.linear.covariance import Covariance, Sandwich, squared_scores, standard_errors
from steadfit.stats.linear.fit import criteria_of
from steadfit.stats.stack import MIN_SUM_OF_SQUARES, Stack

MAX_ITERATIONS = 12
# Ratios of sums of squares that are too near to rounding error for the batch to judge: of a fit, and of a sandwich.
NEAR_EXACT, NEGLIGIBLE = 1e-17, 1e-12


@dataclass(frozen=True)
class Summaries:
    """m fits of p coefficients. NaN where the data do not determine a value."""

    estimate: Floats  # (m, p)
    std_error: Floats  # (m, p)
    df: Floats  # (m,), like the rest: of the tests, and infinite where they are normal
    n_obs: Floats
    r_squared: Floats  # NaN for a GLM, as is the next
    sigma: Floats
    deviance: Floats
    pearson_dispersion: Floats

    def where(self, keep: Booleans) -> "Summaries":
        """Some of the fits."""
        return Summaries(*(values[keep] for values in vars(self).values()))

    def among(self, n_terms: int, places: Sequence[int]) -> "Summaries":
        """With the coefficients at these places among more, and the others NaN."""
        estimate, std_error = np.full((2, len(self.df), n_terms), np.nan)
        estimate[:, places], std_error[:, places] = self.estimate, self.std_error
        return replace(self, estimate=estimate, std_error=std_error)


@dataclass(frozen=True)
class Batch:
    """The fits of a stack of g groups."""

    summaries: Summaries
    settled: Booleans  # (g,): the groups whose summaries hold
    overdispersed: Booleans  # (g,)


def summary_of(fit: Fit, covariance: Covariance) -> Summaries:
    """The summary of a fit that was made alone, in the form that a batch gives."""
    x, qr, linear = fit.model.x, fit.qr, fit.least_squares
    estimate = np.where(qr.kept, x.uncentre(fit.coefficients), np.nan)
    if fit.model.is_linear:
        r_squared = criteria_of(linear).r_squared(linear.ss_error)
        goodness = r_squared, math.sqrt(linear.variance), linear.ss_error, linear.variance
    else:
        goodness = np.nan, np.nan, fit.deviance, fit.pearson_dispersion
    values = estimate, standard_errors(x, qr.root, qr.kept, covariance), covariance.df, x.n_rows, *goodness
    return Summaries(*(np.array([value], dtype=float) for value in values))


def can_batch(model: Model) -> bool:
    """Whether plain steps that come to rest have found the one maximum."""
    return model.is_linear or (has_one_peak(model) and not model.can_overshoot and model.family.theta is None)


@np.errstate(all="ignore")
def fit_batch(model: Model, stack: Stack, sandwich: Sandwich | None) -> Batch:
    """Fit the groups of a stack, which was made from the rows of this `model`."""
    offset = model.offset if isinstance(model.offset, float) else model.offset[stack.rows]
    model = replace(model, y=model.y[stack.rows], weights=stack.weights, offset=offset)
    coefficients, eta, settled = _least_squares(model, stack) if model.is_linear else _newton(model, stack)
    mu, df = model.link.mean(eta), stack.n_obs - stack.kept.sum(axis=1)
    score, information = derivatives(model, eta, mu, observed=False)
    root = stack.prior_root if model.is_linear else stack.root(information)
    precisions = 1 / model.variances(mu)
    pearson = stack.sums((model.y - mu) ** 2 * precisions)
    settled &= (df > 0) & (pearson > np.maximum(NEAR_EXACT * stack.sums(model.y**2 * precisions), MIN_SUM_OF_SQUARES))
    dispersion = pearson / df if model.family.free_dispersion else np.ones(len(df))
    covariance = np.eye(root.shape[1]) * dispersion[:, np.newaxis, np.newaxis]  # of the effects
    if sandwich is not None:
        covariance, regular = _sandwich(stack, root, score, information, sandwich, dispersion)
        settled &= regular
    root = stack.uncentre(root)
    std_error = np.sqrt(((root @ covariance) * root).sum(axis=2))
    if model.is_linear:
        slopes = coefficients * (np.arange(root.shape[1]) >= stack.intercept)
        explained = stack.sums(model.weights * stack.dot(slopes) ** 2)
        r_squared, sigma, deviance = explained / (explained + pearson), np.sqrt(dispersion), pearson
    else:
        r_squared, sigma = np.full((2, len(df)), np.nan)
        deviance = stack.sums(model.weights * model.family.unit_deviance(model.y, mu))
    summaries = Summaries(
        np.where(stack.kept, stack.uncentre(coefficients[..., np.newaxis])[..., 0], np.nan),
        np.where(stack.kept, std_error, np.nan),
        df if model.family.free_dispersion else np.full(len(df), np.inf),
        stack.n_obs,
        r_squared,
        sigma,
        deviance,
        pearson / df,
    )
    settled &= np.isfinite(std_error).all(axis=1)
    rows = stack.by_group(model.weights) > 0
    return Batch(summaries, settled, overdispersed(model, mu, rows, df / stack.n_obs, pearson / df))


def _sandwich(
    stack: Stack, root: Floats, score: Floats, information: Floats, kind: Sandwich, dispersion: Floats
) -> tuple[Floats, Booleans]:
    """The effects' covariance, and the groups in which it sees every direction's variance."""
    leverage, rank = stack.quadratic_forms(root) * information, stack.kept.sum(axis=1)
    squares = squared_scores(score, kind, leverage, stack.spread(stack.n_obs / (stack.n_obs - rank)))
    covariance = root.mT @ stack.gram(squares) @ root
    relative = np.nan_to_num(covariance / dispersion[:, np.newaxis, np.newaxis], posinf=0, neginf=0)
    seen = (np.linalg.eigvalsh(relative) > NEGLIGIBLE).sum(axis=1) == rank
    return covariance, seen & ((1 - stack.by_group(leverage).max(axis=1)) ** 2 > NEGLIGIBLE)


def _least_squares(model: Model, stack: Stack) -> tuple[Floats, Floats, Booleans]:
    """One step, and a second that mends its rounding."""
    y = model.y - model.offset
    coefficients = stack.solve(stack.prior_root, model.weights * y)
    coefficients += stack.solve(stack.prior_root, model.weights * (y - stack.dot(coefficients)))
    return coefficients, stack.dot(coefficients) + model.offset, np.ones(len(coefficients), dtype=bool)


def _newton(model: Model, stack: Stack) -> tuple[Floats, Floats, Booleans]:
    """The coefficients, the linear predictor, and which groups converged. The first means lie halfway to y."""
    mu = (model.y + stack.spread(stack.sums(model.weights * model.y) / stack.sums(model.weights))) / 2
    eta, coefficients = model.link.apply(mu), np.zeros(stack.kept.shape)
    gap: Floats | float = eta - model.offset  # eta - offset - X b
    for iteration in range(MAX_ITERATIONS):
        score, curvature = derivatives(model, eta, mu, observed=iteration > 0)
        coefficients += stack.solve(stack.root(curvature), score + curvature * gap)
        previous, eta, gap = eta, stack.dot(coefficients) + model.offset, 0.0
        mu, size = model.link.mean(eta), stack.by_group(np.abs(eta - previous)).max(axis=1)
        if not (size >= step_tolerance(model)).any():
            break
    return coefficients, eta, size < step_tolerance(model)
