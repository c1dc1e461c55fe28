"""The plain and the robust total of a population, and of its domains."""

from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import Family
from steadfit.stats.glm.fit import GlmFit, fit_glm
from steadfit.stats.glm.model import Convergence, Model
from steadfit.stats.glm.robust import RobustFit
from steadfit.stats.inference import t_quantile
from steadfit.stats.survey.blup import Blup, Sensitivity, blup
from steadfit.stats.survey.estimate import Estimate, estimate, possible_range, reconcile
from steadfit.stats.survey.methods import Method, Treatment, robust_fit_for, treat
from steadfit.stats.survey.remainder import Remainder


@dataclass(frozen=True)
class Predictors:
    """A sample and a method, with their predictions summed by domain."""

    sample: Sensitivity
    remainder: Remainder
    method: Method
    robust: RobustFit | None
    robust_remainder: Remainder  # the plain one again, if there is no robust fit
    observed: Floats  # (d,): the sum of each domain's sampled responses, take-all units included


@dataclass(frozen=True)
class Pair:
    blup: Estimate[float]
    total: Estimate[float]


@dataclass(frozen=True)
class Overall:
    estimates: Pair
    plain: Blup
    treatment: Treatment
    bounded: bool  # the robust total was impossible, and was moved to its bound


def fit_plain(model: Model, start: Floats | None = None) -> GlmFit:
    fit = fit_glm(model, start)
    _require_convergence(fit.convergence, "fit", "Simplify the formula, or use the family's default link.")
    return fit


def fit_for(method: Method, fit: GlmFit) -> RobustFit | None:
    robust = robust_fit_for(method, fit)
    if robust is not None:
        _require_convergence(robust.convergence, "robust fit", "Raise `c`, or use the method `minmax`.")
    return robust


def require_possible(family: Family, remainder: Remainder, observed: Floats) -> None:
    """Subtracting the sample from a frame that does not hold it can leave a sum that no units could have."""
    low, high = possible_range(family, np.zeros_like(observed), remainder.size)
    rounding = 1e-9 * (np.abs(observed).sum() + remainder.size)
    if ((remainder.size > 0) & ((remainder.fitted < low - rounding) | (remainder.fitted > high + rounding))).any():
        raise Refusal(
            "totals_contradict_sample",
            f"Taking the sample's predictions out of `population` leaves an impossible {family.name} sum for the "
            "other units, so that frame does not hold the sample's values. Give `id`, or send `nonsampled`.",
        )


def overall_total(predictors: Predictors, level: float) -> Overall:
    remainder, observed = predictors.remainder.pooled(), predictors.observed.sum(keepdims=True)
    plain = blup(predictors.sample, remainder, 0)
    robust_predicted = float(predictors.robust_remainder.fitted.sum()) if remainder.size[0] else 0.0
    treatment = treat(predictors.method, plain, predictors.robust, robust_predicted)
    low, high = possible_range(predictors.sample.fit.model.family, observed, remainder.size)
    bounds = (float(low[0]), float(high[0]))
    value = float(observed[0]) + plain.predicted
    total = min(max(value + treatment.shift, bounds[0]), bounds[1])
    pair = _pair(value, total, plain.variance, plain.df, level, bounds)
    return Overall(pair, plain, treatment, bounded=total != value + treatment.shift)


def domain_totals(predictors: Predictors, overall: Overall, level: float) -> list[Pair]:
    """Each domain is treated by itself; then the gap to the overall robust total is shared out."""
    remainder = predictors.remainder
    predicted, shifts, variances, dfs = np.zeros((4, len(remainder.size)))
    for domain, robust_predicted in enumerate(predictors.robust_remainder.fitted.tolist()):
        plain = blup(predictors.sample, remainder, domain)
        predicted[domain], variances[domain], dfs[domain] = plain.predicted, plain.variance, plain.df
        shifts[domain] = treat(predictors.method, plain, predictors.robust, robust_predicted).shift
    values = predictors.observed + predicted
    low, high = possible_range(predictors.sample.fit.model.family, predictors.observed, remainder.size)
    totals = reconcile(values + shifts, overall.estimates.total.estimate, np.abs(predicted), low, high)
    rows = np.column_stack([values, totals, variances, dfs, low, high]).tolist()
    return [_pair(value, total, variance, df, level, (lo, hi)) for value, total, variance, df, lo, hi in rows]


def adjusted_values(y: Floats, overall: Overall) -> Floats | None:
    """Responses that give the robust total under the BLUP's weights, where such responses exist."""
    plain, cuts = overall.plain, overall.treatment.cuts
    weighted = plain.extra_weights * y
    linear = abs(weighted.sum() - plain.predicted) <= 1e-8 * np.abs(weighted).sum()
    weights = np.where(overall.treatment.treated, 1 + plain.extra_weights, 1.0)
    if cuts is None or overall.bounded or not linear or not weights.all():
        return None
    return y - cuts / weights


def _pair(value: float, total: float, variance: float, df: float, level: float, bounds: tuple[float, float]) -> Pair:
    """The robust total's distance from the BLUP counts as its bias."""
    mse, multiplier = variance + (total - value) ** 2, t_quantile(level, df)
    return Pair(estimate(value, variance, multiplier, *bounds), estimate(total, mse, multiplier, *bounds))


def _require_convergence(record: Convergence, what: str, remedy: str) -> None:
    if not record.converged:
        raise Refusal(
            "not_converged",
            f"The {what} did not converge in {record.iterations} iterations, so it gives no total. {remedy}",
        )
