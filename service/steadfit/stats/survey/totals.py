"""The plain and the robust total of a population, with their intervals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Booleans, Floats, Values
from steadfit.stats.glm.families import Family
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.glm.model import Convergence, Model
from steadfit.stats.glm.robust import HUBER_C, fit_robust
from steadfit.stats.inference import t_quantile
from steadfit.stats.survey import misfit
from steadfit.stats.survey.blup import Blup, FittedSample, blup, fitted_sample, prediction_variance
from steadfit.stats.survey.estimate import Estimate, Support, estimate
from steadfit.stats.survey.frame import PredictedFrame, sum_frame
from steadfit.stats.survey.informative import require_uninformative
from steadfit.stats.survey.methods import Method, Treatment, apply_method, require_few_outliers
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.unsampled import sum_unsampled

EVERY_DOMAIN = slice(None)


@dataclass(frozen=True)
class PlainPredictor:
    """A survey's maximum-likelihood fit, and what it predicts. Every robust method starts from it."""

    survey: Survey
    sample: FittedSample
    frame: PredictedFrame
    curved: misfit.AddedTerms  # the second model, whose mean may bend with size
    walk: float  # see `walk_variance`

    @cached_property
    def blup(self) -> Blup:
        """The predicted sum of all the unsampled units."""
        sums = self.frame.domains.of(EVERY_DOMAIN)
        return blup(self.sample, sums.fitted[0], self.sample.fit.qr.solve(sums.gradient[0]), sums.noise[0])

    @cached_property
    def errors(self) -> "IntervalParts":
        """What the interval of the whole population's BLUP is made of."""
        return interval_parts(self, self.blup, EVERY_DOMAIN)

    @cached_property
    def extrapolation(self) -> Floats:
        """(d,): the variance that each domain's units beyond the sample's range add."""
        beyond = self.frame.beyond
        return misfit.extrapolation_variance(beyond, self.walk, beyond.domains, len(self.survey.observed))

    @property
    def alone(self) -> Booleans:
        """(n,): the units of leverage 1 on which predictions rest."""
        alone: Booleans = (self.sample.leverage == 1) & (np.abs(self.blup.extra_weights) > 1e-9)
        return alone

    @property
    def predicts_negative(self) -> bool:
        """Whether some domain's unsampled units get a negative sum, though no sampled response is negative."""
        sums, rounding = self.frame.domains, 1e-9 * self.survey.model.y.max()
        return self.survey.support.lowest == 0 and bool((sums.fitted < -rounding * sums.size).any())

    @cached_property
    def effect(self) -> Floats:
        """(n,): z, how far each sampled unit's mean moves with its domain's effect."""
        return self.frame.shapes.effect(self.sample.fit.mu, self.sample.slope, 1 / self.survey.model.weights)


@dataclass(frozen=True)
class RobustPredictor:
    """The plain predictor and a robust method."""

    plain: PlainPredictor
    method: Method
    robust: Fit | None
    robust_fitted: Floats  # (d,): each domain's predicted sum under that fit, or the plain one if there is none


@dataclass(frozen=True)
class IntervalParts:
    """What the intervals of some totals are made of. Each array has an entry for each total."""

    variance: Floats
    df: Floats
    curved_shift: Floats  # the second model's BLUP less the first's
    curved_variance: Floats
    curved_df: Floats
    extrapolation: Floats  # a variance


@dataclass(frozen=True)
class TotalPair(Generic[Values]):
    """A plain total and its robust form, or those of each domain."""

    blup: Estimate[Values]
    total: Estimate[Values]


@dataclass(frozen=True)
class OverallTotal:
    """The whole population's totals, with the biases and the treatment behind them."""

    estimates: TotalPair[float]
    plain: Blup
    treatment: Treatment
    bounded: bool  # a total was impossible, and was moved to its bound


def fit_plain(model: Model, start: Floats | None = None) -> Fit:
    """The maximum-likelihood fit, or a refusal if it does not converge."""
    fit = fit_glm(model, start)
    _require_convergence(fit.convergence, "fit", "Simplify the formula, or use the family's default link.")
    return fit


def plain_predictor(survey: Survey, fit: Fit) -> PlainPredictor:
    """Predict the unsampled units, from a fit to the sample."""
    sample = fitted_sample(survey, fit)
    frame = sum_frame(survey, sample)
    require_possible(fit.model.family, frame.domains.size, frame.domains.fitted, survey.observed)
    curved = misfit.add_terms(sample, frame.shapes.curvature(fit.eta, fit.mu, sample.slope)[:, np.newaxis])
    return PlainPredictor(survey, sample, frame, curved, misfit.walk_variance(sample, totals_only=survey.totals_only))


def checked_predictor(survey: Survey, fit: Fit) -> PlainPredictor:
    """`plain_predictor`, or a refusal if the sampling is informative, and visibly biases the total."""
    plain = plain_predictor(survey, fit)
    require_uninformative(survey, plain.sample, plain.frame, plain.blup)
    return plain


def with_method(plain: PlainPredictor, method: Method) -> RobustPredictor:
    """Add the robust fit that the method needs, if any."""
    survey, sums = plain.survey, plain.frame.domains
    if method.name in ("minmax", "huber"):
        return RobustPredictor(plain, method, None, sums.fitted)
    robust = fit_robust(plain.sample.fit, method.c if method.name == "cantoni" else HUBER_C)
    # A fit that has run to infinity stops moving too, as its weights vanish and a column with them.
    kept_rank = robust.qr.rank == plain.sample.fit.qr.rank
    record = replace(robust.convergence, converged=robust.convergence.converged and kept_rank)
    _require_convergence(record, "robust fit", "Raise `c`, or use the method `minmax`.")
    fitted = sum_unsampled(survey.model, robust.coefficients, survey.blocks(), len(sums.size)).fitted
    return RobustPredictor(plain, method, robust, fitted * (sums.size > 0))


def require_possible(family: Family, size: Floats, fitted: Floats, observed: Floats) -> None:
    """Subtracting the sample from a frame that does not hold it can leave a sum that no units could have."""
    low, high = Support(family.lowest, family.highest).totals(0.0, size)
    rounding = 1e-9 * (np.abs(observed).sum() + size)
    if ((size > 0) & ((fitted < low - rounding) | (fitted > high + rounding))).any():
        raise Refusal(
            "totals_contradict_sample",
            f"Taking the sample's predictions out of `population` leaves an impossible {family.name} sum for the "
            "other units, so that frame does not hold the sample's values. Give `id`, or send `nonsampled`.",
        )


def overall_total(predictors: RobustPredictor, level: float) -> OverallTotal:
    """The BLUP and the robust total of the whole population."""
    plain, survey = predictors.plain, predictors.plain.survey
    treatment = treatment_of(predictors, plain.blup, EVERY_DOMAIN)
    require_few_outliers(predictors.method, survey.model, plain.blup, treatment)
    observed = survey.observed.sum(keepdims=True)
    possible = survey.support.totals(observed, plain.frame.domains.size.sum(keepdims=True))
    unbounded = observed + plain.blup.predicted + np.array([[0.0], [treatment.shift]])
    value, total = bounded = unbounded.clip(*possible)
    variance = np.array([robust_variance(plain.sample, plain.blup, treatment)])
    pair = pair_of(value, total, plain.errors, variance, level, possible)
    single = (Estimate(*(float(part[0]) for part in vars(each).values())) for each in (pair.blup, pair.total))
    moved = np.abs(bounded - unbounded) > 1e-12 * np.abs(survey.model.y).sum()
    return OverallTotal(TotalPair(*single), plain.blup, treatment, bool(moved.any()))


def treatment_of(predictors: RobustPredictor, plain: Blup, domains: slice) -> Treatment:
    """How the method treats the BLUP of these domains."""
    predicted = float(predictors.robust_fitted[domains].sum())
    return apply_method(predictors.method, plain, predictors.plain.sample.residuals, predictors.robust, predicted)


def interval_parts(plain: PlainPredictor, total: Blup, domains: slice) -> IntervalParts:
    """The variances behind a domain's interval, or the whole's: of the model, the second model and extrapolation."""
    sums, curved, first = plain.frame.domains.of(domains), plain.curved, total.variance
    imbalance = curved.imbalance(sums.curvature, sums.gradient[0])
    weights = total.extra_weights + curved.directions @ imbalance
    second = prediction_variance(plain.sample, weights, curved.residuals, curved.leverage, float(sums.noise[0]))
    if domains == EVERY_DOMAIN:
        beyond = plain.frame.beyond
        far = misfit.extrapolation_variance(beyond, plain.walk, np.zeros_like(beyond.domains), 1)[0]
    else:
        far = plain.extrapolation[domains][0]
    if plain.survey.totals_only and plain.frame.beyond.edge < np.inf:
        # Totals hide giants, but show what the units hold beyond ones like the sample's. That counts as one step out.
        far = max(far, plain.walk * max(float(sums.fitted[0] - sums.alike[0]), 0.0) ** 2)
    parts = [first.total, first.df, imbalance @ curved.effects, second.total, second.df, far]
    return IntervalParts(*np.array(parts)[:, np.newaxis])


def robust_variance(sample: FittedSample, plain: Blup, treatment: Treatment) -> float:
    """The BLUP's variance with psi(B) B in place of B^2.

    With psi(B)^2 it would be too small, since the threshold itself varies from one sample to the next.
    """
    residuals = sample.residuals * np.sqrt(treatment.shares)
    clipped = prediction_variance(sample, plain.extra_weights, residuals, sample.leverage, 0.0).estimation
    return min(clipped, plain.variance.estimation) + plain.variance.noise


def pair_of(
    value: Floats,
    total: Floats,
    errors: IntervalParts,
    robust_variance: Floats,
    level: float,
    possible: tuple[Floats, Floats],
) -> TotalPair[Floats]:
    """Errors and intervals for BLUPs and their robust totals. The distance between the two counts as bias."""
    t, curved = t_quantile(level, errors.df), value + errors.curved_shift
    curved_margin = t_quantile(level, errors.curved_df) * np.sqrt(errors.curved_variance)

    def around(centre: Floats, variance: Floats) -> Estimate[Floats]:
        bias = (centre - value) ** 2
        # An outlier that was clipped is also a sign of others, so the interval keeps the BLUP's variance.
        margin = t * np.sqrt(errors.variance + bias)
        ends = misfit.interval(centre, margin, errors.extrapolation, curved, curved_margin, level)
        return estimate(centre, variance + bias, ends, possible)

    return TotalPair(around(value, errors.variance), around(total, robust_variance))


def _require_convergence(record: Convergence, what: str, remedy: str) -> None:
    if not record.converged:
        raise Refusal(
            "not_converged",
            f"The {what} did not converge in {record.iterations} iterations, so it gives no total. {remedy}",
        )
