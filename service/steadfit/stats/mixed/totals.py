"""The totals of small areas and their sum, with their errors and intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.inference import t_quantile
from steadfit.stats.mixed.information import mse_spread
from steadfit.stats.mixed.model import AreaModel
from steadfit.stats.survey.blup import estimation_variances
from steadfit.stats.survey.domain_effects import domain_effects
from steadfit.stats.survey.estimate import Estimate, estimate, reconcile
from steadfit.stats.survey.misfit import interval
from steadfit.stats.survey.totals import PlainPredictor, TotalPair, plain_predictor

MIN_AREA_DF = 3.0


@dataclass(frozen=True)
class Allowances:
    """What intervals take besides the MSE: for each area, and last for their total."""

    observed: Floats
    unmodelled: Floats  # a variance, of what no replicate of the fit can show
    mse_spread: Floats  # the standard error of the estimated MSE
    least_df: float
    extrapolation: Floats  # a variance
    curved_shift: Floats  # how far the total moves if the mean may bend with size
    skewed: bool  # effects multiply the means


@dataclass(frozen=True)
class AreaTotals:
    """For each area, and last for their sum."""

    plain: Floats
    robust: Floats
    final: Floats  # the robust totals, moved to any benchmark
    possible: tuple[Floats, Floats]
    allowances: Allowances | None  # None if no errors are wanted
    n_negative: int  # the areas whose unsampled units were predicted a negative sum that they cannot have
    n_bounded: int  # those whose robust total ends at a bound, away from the plain prediction


def area_totals(fitted: AreaModel, benchmark: float | None, *, with_errors: bool) -> AreaTotals:
    """The observed sums plus the predicted ones, within what is possible."""
    observed, prediction = fitted.survey.observed, fitted.prediction
    low, high = fitted.survey.support.totals(observed, fitted.predictor.unsampled)
    plain, robust = (observed + np.array([prediction.plain, prediction.robust])).clip(low, high)
    final = robust
    if benchmark is not None:
        if not (low.sum() <= benchmark <= high.sum() or math.isclose(benchmark, robust.sum(), rel_tol=1e-12)):
            span = f"from {low.sum():.10g} to {high.sum():.10g}"
            raise Refusal(
                "impossible_benchmark", f"The sample leaves totals {span} possible, and `benchmark` is outside."
            )
        final = reconcile(robust, benchmark, np.abs(plain - observed), low, high)
    plain, robust, final, low, high = map(_with_sum, (plain, robust, final, low, high))
    return AreaTotals(plain, robust, final, (low, high), _allowances(fitted) if with_errors else None, *_beyond(fitted))


def area_estimates(totals: AreaTotals, mse: tuple[Floats, Floats] | None, level: float) -> TotalPair[Floats]:
    """The plain and the final totals, from the `mse` of the plain and the robust ones. A benchmark's move is bias.

    Without an `mse`, an error is NaN, or 0 where only one total is possible.
    """
    plain_mse, robust_mse = mse or [np.where(np.less(*totals.possible), np.nan, 0.0)] * 2
    parts = (totals.plain, plain_mse), (totals.final, robust_mse + (totals.final - totals.robust) ** 2)
    return TotalPair(*(_estimates(*part, plain_mse, totals.allowances, totals.possible, level) for part in parts))


def _beyond(fitted: AreaModel) -> tuple[int, int]:
    survey, plain, robust = fitted.survey, fitted.prediction.plain, fitted.prediction.robust
    low, high = survey.support.totals(0.0, fitted.predictor.unsampled)
    negative = np.minimum(plain, robust) < low - 1e-9 * np.abs(survey.observed).sum()
    bounded = ((robust == low) | (robust >= high)) & (np.abs(robust.clip(low, high) - plain) > 1e-6)
    return int(negative.sum()), int(bounded.sum())


def _allowances(fitted: AreaModel) -> Allowances:
    """For the error in the area variance; and, as for any total, for far units and a mean that bends."""
    fit, areas = fitted.prediction.plain_fit, fitted.predictor.areas
    plain = plain_predictor(fitted.survey, fitted.pooled)
    sums = plain.frame.domains
    spreads = mse_spread(areas.sums(fit.information), fit.area_variance, fitted.prediction.by_effect)
    shifts = plain.curved.imbalance(sums.curvature[:, np.newaxis], sums.gradient) @ plain.curved.effects
    return Allowances(
        observed=_with_sum(fitted.survey.observed),
        unmodelled=_with_sum(_proportional_effects(fitted, plain)) + _eventless_cells(plain),
        mse_spread=_with_sum(spreads),
        least_df=max(MIN_AREA_DF, (np.count_nonzero(areas.sizes) - 1) / 2),
        extrapolation=np.append(plain.extrapolation, plain.errors.extrapolation),
        curved_shift=_with_sum(shifts),
        skewed=fitted.model.link.name == "log" or plain.frame.shapes.proportional,
    )


def _estimates(
    totals: Floats,
    mse: Floats,
    plain_mse: Floats,
    allowed: Allowances | None,
    possible: tuple[Floats, Floats],
    level: float,
) -> Estimate[Floats]:
    """Totals with their errors and intervals. Where the MSE is unknown, there is nothing to allow for."""
    if allowed is None:  # `mse` is then NaN, or 0 for a total that is known
        return estimate(totals, mse, (totals - mse, totals + mse), possible)
    mse = mse + allowed.unmodelled
    # Satterthwaite: the less is known of the area variance, the less is known of the MSE.
    t = t_quantile(level, np.fmax(2 * (plain_mse / allowed.mse_spread) ** 2, allowed.least_df))
    margin = t * np.sqrt(mse)
    low, high = interval(totals, margin, allowed.extrapolation, totals + allowed.curved_shift, margin, level)
    if allowed.skewed:  # reach at least as high as a lognormal sum of that mean and variance would
        predicted = totals - allowed.observed
        log_variance = np.log1p(mse / predicted**2)
        high = np.fmax(high, allowed.observed + predicted * np.exp(t * np.sqrt(log_variance) - log_variance / 2))
    return estimate(totals, mse, (low, high), possible)


def _with_sum(by_area: Floats) -> Floats:
    return np.append(by_area, by_area.sum())


def _eventless_cells(plain: PlainPredictor) -> Floats | float:
    """A level without events has none in any replicate, yet its rate is not known to be zero."""
    fit, gradient = plain.sample.fit, plain.frame.domains.gradient
    if not fit.convergence.separated:
        return 0.0
    variances = plain.sample.error_variances * fit.model.at_bound(fit.mu)
    return estimation_variances(plain.sample, np.vstack([gradient, gradient.sum(axis=0)]), variances)


def _proportional_effects(fitted: AreaModel, plain: PlainPredictor) -> Floats:
    """The variance of each area's total from an effect in proportion to size, where the residuals show one.

    Under `variance` the smallest units settle an area's intercept, which then says little about its large ones.
    """
    if not plain.frame.shapes.proportional:
        return np.zeros(len(fitted.survey.observed))
    sample = replace(plain.sample, residuals=fitted.in_sample_order(fitted.prediction.plain_fit.residuals))
    left = domain_effects(fitted.survey, sample, plain.effect, plain.blup.extra_weights)
    return left.variance * plain.frame.domains.effect**2
