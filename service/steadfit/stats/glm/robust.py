"""Cantoni and Ronchetti's robust fit. R: `robustbase::glmrob`; for a linear model, `MASS::rlm`."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import optimize

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, divide, matrix_root
from steadfit.stats.glm.families import GAUSSIAN
from steadfit.stats.glm.fit import MAX_HALVINGS, Fit
from steadfit.stats.glm.model import Convergence, Model, advance, relative_change
from steadfit.stats.glm.moments import Moments, huber_moments
from steadfit.stats.least_squares import decompose, solve
from steadfit.stats.linear.fit import solved

HUBER_C = 1.345  # 95% efficiency at the normal
NORMAL_MAD = 0.6745
MAX_ITERATIONS = 1000
COLLAPSED_SHARE = 1e-7
ZEROS_GAP = 0.05  # as a share of the rows, beyond what chance explains
MOST_LOG_DISPERSION = 200
# Where the median residual is this many standard deviations, most are clipped and scoring crawls.
FAR_OUT = 4.0
CLIPPED_WEIGHT = 1e-3  # keeps Newton's step defined while fewer residuals are unclipped than there are coefficients


@np.errstate(all="ignore")
def fit_robust(start: Fit, c: float = HUBER_C) -> Fit:
    """Solve sum [psi(r) - E psi] (F' / s) x = 0 by scoring, from the maximum-likelihood fit."""
    family = start.model.family
    if np.array_equal(start.model.y, start.mu):  # nothing to resist, and no scale to estimate
        return replace(start, dispersion=0.0 if family.free_dispersion else 1.0, c=c)
    if family is GAUSSIAN:
        return _by_scoring(start, c, None)
    fit = _huber_proposal_2(start, c) if family.free_dispersion else _by_scoring(start, c, 1.0)
    if family.is_quasi:
        _require_expected_zeros(fit)
    return fit


def _require_expected_zeros(fit: Fit) -> None:
    """E psi is taken under one distribution. Where zeros are far commoner or rarer than in that, the fit is biased."""
    model, dispersion = fit.model, max(fit.dispersion, 1 + 1e-6)
    expected = np.mean(dispersion ** (-fit.mu * model.weights / (dispersion - 1))) if model.has_counts else 0.0
    if abs((observed := np.mean(model.y == 0)) - expected) > ZEROS_GAP + 1 / math.sqrt(len(model.y)):
        raise Refusal(
            "too_skewed",
            f"{observed:.0%} of the responses are zero, where a robust quasipoisson fit expects {expected:.0%}, so it "
            "would be biased. Fit without `robust`, or fit the positive amounts robustly in the `family` gamma.",
        )


def _by_scoring(start: Fit, c: float, held: float | None) -> Fit:
    """The fit at a dispersion that is `held`; or else at that of the median residual, taken again at each step."""
    model, coefficients, eta, mu = start.model, start.coefficients, start.eta, start.mu
    floor, record = 0.0 if held else _collapsed_dispersion(model), Convergence()
    damping, previous, qr = 1.0, np.zeros_like(eta), start.qr
    while not record.converged and record.iterations < MAX_ITERATIONS:
        dispersion = held or _median_dispersion(model, mu, floor)
        residuals, gain, moments = _standardise(model, eta, mu, dispersion, c)
        scores, slopes = residuals.clip(-c, c) - moments.psi, np.maximum(moments.psi_r, 1e-300)
        far_out = not model.family.free_dispersion and np.mean(np.abs(residuals) > max(FAR_OUT, c)) > 0.5
        # Scoring expects most residuals to be unclipped. Newton's method takes the slope that psi has at each.
        newton = np.where(np.abs(residuals) <= c, 1.0, CLIPPED_WEIGHT * c / np.abs(residuals)) if far_out else slopes
        working, weights = scores / (newton * gain), newton * gain**2
        if not np.isfinite(working @ working + weights @ weights):  # the fit has run away
            break
        step = solve(model.x, working, weights, start.qr.kept)
        qr, change = step.qr, model.x.dot(step.coefficients)
        if far_out:
            qr = decompose(model.x, slopes * gain**2, start.qr.kept)
            length = _root_along(model, eta, change, moments.psi, c)
        else:
            # Scoring overshoots where the data are steeper than expected; a step that undoes the last shows it.
            reversal = -(change @ previous) / (previous @ previous) if record.iterations else 0.0
            damping = damping / 2 if reversal > 0.6 else min(1.0, damping * 1.2) if reversal < 0 else damping
            length = _possible_length(model, eta, change, damping)
        if length is None:
            break
        size, previous = relative_change(model, eta, change), change
        coefficients, eta = coefficients + length * step.coefficients, eta + length * change
        mu = model.link.mean(eta)
        record = advance(record, model, mu, change, size, int(length < 1))
    last_step = solved(model.x, eta - model.offset, scores / (slopes * gain), slopes * gain**2, coefficients, qr)
    return Fit(model, last_step, eta, mu, dispersion, record, c)


def sandwich_root(fit: Fit, c: float) -> Floats:
    """A root of the sandwich M^-1 S M^-1, in the coordinates where M is the identity."""
    x, root = fit.model.x, fit.qr.root
    if fit.dispersion == 0:
        return np.zeros((fit.qr.rank, fit.qr.rank))
    _, gain, moments = _standardise(fit.model, fit.eta, fit.mu, fit.dispersion, c)
    mean_part = x.transpose_dot(moments.psi * gain)
    middle = x.gram(np.maximum(moments.psi_squared, 0.0) * gain**2) - np.outer(mean_part, mean_part) / x.n_rows
    return matrix_root(root.T @ middle @ root)


def _clipping_ratio(fit: Fit, c: float) -> float:
    """The mean of psi^2, over what the family expects."""
    residuals, _, moments = _standardise(fit.model, fit.eta, fit.mu, fit.dispersion, c)
    return divide(np.minimum(residuals**2, c**2).mean(), moments.psi_squared.mean())


def _standardise(model: Model, eta: Floats, mu: Floats, dispersion: float, c: float) -> tuple[Floats, Floats, Moments]:
    """The Pearson residuals, F' over the standard deviation, and the moments of psi."""
    spread = np.sqrt(dispersion * model.variances(mu))
    of_counts = dispersion if model.has_counts else math.inf
    moments = huber_moments(model.family, mu, model.weights / dispersion, c, of_counts)
    return (model.y - mu) / spread, model.link.slope(eta, mu) / spread, moments


def _possible_length(model: Model, eta: Floats, change: Floats, length: float) -> float | None:
    for _ in range(MAX_HALVINGS):
        if model.family.admits(model.link.mean(eta + length * change)):
            return length
        length /= 2
    return None


def _root_along(model: Model, eta: Floats, change: Floats, expected_psi: Floats, c: float) -> float | None:
    """How far to go along `change`: to where the estimating function no longer points that way."""

    def score(length: float) -> float:
        moved = eta + length * change
        mu = model.link.mean(moved)
        spread = np.sqrt(model.variances(mu))
        centred_psi = ((model.y - mu) / spread).clip(-c, c) - expected_psi
        return float(centred_psi * model.link.slope(moved, mu) / spread @ change)

    longest = _possible_length(model, eta, change, 1 / max(relative_change(model, eta, change), 1.0))
    if longest is None or not score(longest) < 0 < score(0.0):
        return longest
    return float(optimize.brentq(score, 0.0, longest, xtol=1e-10 * longest, disp=False))


def _median_dispersion(model: Model, mu: Floats, floor: float) -> float:
    dispersion = float(np.median(np.abs(model.y - mu) / np.sqrt(model.variances(mu))) / NORMAL_MAD) ** 2
    if not dispersion > floor:
        raise _collapsed()
    return dispersion


def _huber_proposal_2(start: Fit, c: float) -> Fit:
    """The fit at the dispersion for which the mean of psi^2 is what the family expects.

    Each dispersion that is tried gets its own coefficients. With those held, a skewed family may have no root.
    """
    floor, fits = _collapsed_dispersion(start.model), [start]  # the last, which the next starts from

    @cache
    def excess(log_dispersion: float) -> float:
        if fits[0] is start or fits[0].convergence.converged:
            fits[0] = _by_scoring(fits[0], c, math.exp(log_dispersion))
        return _clipping_ratio(fits[0], c) - 1 if fits[0].convergence.converged else math.nan

    low = high = math.log(_median_dispersion(start.model, start.mu, floor))
    while excess(high) > 0 and high < MOST_LOG_DISPERSION:
        low, high = high, high + 1
    while excess(low) < 0 and low > math.log(floor):
        low, high = low - 1, low
    if excess(low) < 0:
        raise _collapsed()
    if excess(low) >= 0 >= excess(high):
        root = optimize.brentq(lambda at: np.nan_to_num(excess(at)), low, high, xtol=1e-10, disp=False)
        if fits[0].convergence.converged:
            return _by_scoring(fits[0], c, math.exp(root))
    return replace(fits[0], convergence=replace(fits[0].convergence, converged=False))


def _collapsed() -> Refusal:
    return Refusal(
        "scale_collapsed",
        "Over half of the responses are fitted exactly, as happens when most are zero. The robust scale "
        "is then zero, and every other value would be discarded as an outlier. Use the plain fit, or for "
        "a total the method `minmax`.",
    )


def _collapsed_dispersion(model: Model) -> float:
    """A dispersion that is negligible beside the responses' own spread, judged without their outliers."""
    if model.y.min() == model.y.max():
        return np.inf
    at = model.y if model.family.admits(model.y) else np.full_like(model.y, model.y.mean())
    deviations = np.abs(model.y - np.median(model.y)) / np.sqrt(model.variances(at))
    return float(COLLAPSED_SHARE * np.median(deviations[deviations > 0])) ** 2
