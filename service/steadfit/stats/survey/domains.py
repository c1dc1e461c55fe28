"""The plain and the robust totals of domains, which add up to the overall ones."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.survey import totals
from steadfit.stats.survey.blup import blup, estimation_variances
from steadfit.stats.survey.domain_effects import domain_effects
from steadfit.stats.survey.estimate import Estimate, reconcile
from steadfit.stats.survey.totals import IntervalParts, OverallTotal, RobustPredictor, TotalPair


@dataclass(frozen=True)
class _Predictions:
    """Sums over each domain's unsampled units, before they are made to add up."""

    plain: Floats
    robust: Floats
    errors: IntervalParts
    robust_variance: Floats


def domain_totals(predictors: RobustPredictor, overall: OverallTotal, level: float) -> TotalPair[Floats]:
    """Each domain is predicted by itself; then the gap to each overall total is shared out."""
    survey, sums = predictors.plain.survey, predictors.plain.frame.domains
    found = _one_by_one(predictors) if survey.holds_domains else _with_effects(predictors, overall)
    possible = survey.support.totals(survey.observed, sums.size)

    def adding_up(predicted: Floats, whole: Estimate[float]) -> Floats:
        shares = np.abs(np.maximum(found.plain, possible[0] - survey.observed))
        return reconcile(survey.observed + predicted, whole.estimate, shares, *possible)

    plain, robust = adding_up(found.plain, overall.estimates.blup), adding_up(found.robust, overall.estimates.total)
    return totals.pair_of(plain, robust, found.errors, found.robust_variance, level, possible)


def _one_by_one(predictors: RobustPredictor) -> _Predictions:
    """The formula holds the domains, so there are no more of them than coefficients. Each is a population."""
    plain, rows = predictors.plain, []
    sums = plain.frame.domains
    for domain, direction in enumerate(plain.sample.fit.qr.solve(sums.gradient.T).T):
        chosen, own = slice(domain, domain + 1), blup(plain.sample, sums.fitted[domain], direction, sums.noise[domain])
        treatment = totals.treatment_of(predictors, own, chosen)
        variance = totals.robust_variance(plain.sample, own, treatment)
        parts = vars(totals.interval_parts(plain, own, chosen)).values()
        rows.append(np.hstack([own.predicted, own.predicted + treatment.shift, variance, *parts]))
    predicted, robust, variances, *errors_by_domain = np.array(rows).T
    # The formula's term need not be the whole of a domain's effect: an intercept misses one that grows with size.
    # What the residuals show of the rest leaves the estimates alone, and counts as error.
    effects = domain_effects(plain.survey, plain.sample, plain.effect, plain.blup.extra_weights)
    errors = IntervalParts(*errors_by_domain)
    left = sum_by(plain.survey.domains, effects.weights * plain.sample.residuals, len(predicted))
    missed = sums.effect**2 * (left**2 + effects.mse) * effects.weights.any()
    return _Predictions(predicted, robust, replace(errors, variance=errors.variance + missed), variances + missed)


def _with_effects(predictors: RobustPredictor, overall: OverallTotal) -> _Predictions:
    """The model's prediction plus a shrunken effect. No step takes every unit for every domain."""
    plain, treatment = predictors.plain, overall.treatment
    survey, sample, sums = plain.survey, plain.sample, plain.frame.domains
    x, qr, n_domains = survey.model.x, sample.fit.qr, len(survey.observed)
    effects = domain_effects(survey, sample, plain.effect, plain.blup.extra_weights)
    own_weights = effects.weights * sums.effect[survey.domains]
    loadings, scores = sums.gradient @ qr.root, sample.slope / sample.variances

    # The share of the overall treatment that reaches each domain through the coefficients.
    robust = predictors.robust_fitted + loadings @ (x.transpose_dot(scores * treatment.added_back) @ qr.root)
    own_biases = own_weights * treatment.residuals
    robust += sum_by(survey.domains, own_biases, n_domains)
    if predictors.method.name == "minmax":
        robust -= _midranges(own_biases, survey.domains, n_domains)

    # Clusters multiply every domain's variance as they do the whole's.
    independent = float(plain.blup.extra_weights**2 @ sample.error_variances)
    whole = plain.blup.variance
    inflation = whole.estimation / independent if independent > 0 else 1.0
    estimation = inflation * estimation_variances(sample, sums.gradient, sample.error_variances)
    rest = sums.noise * max(inflation, 1.0) + sums.effect**2 * effects.mse
    variance = estimation + rest
    # Welch's rule. The effects' variance is already at an upper limit, so it counts as well known.
    most_df = max(sample.fit.df_residual, 1)
    df = np.fmin(1 / ((estimation / variance) ** 2 / whole.df + (rest / variance) ** 2 / most_df), most_df)
    # A mean that bends with size shows in the effects, so the second model has nothing to add.
    errors = IntervalParts(variance, df, np.zeros(n_domains), variance, df, plain.extrapolation)
    clipped = totals.robust_variance(sample, plain.blup, treatment) - whole.noise
    predicted = sums.fitted + sum_by(survey.domains, own_weights * sample.residuals, n_domains)
    return _Predictions(predicted, robust, errors, estimation * (clipped / (whole.estimation or 1.0)) + rest)


def _midranges(values: Floats, groups: Integers, n_groups: int) -> Floats:
    low, high = np.zeros((2, n_groups))
    np.minimum.at(low, groups, values)
    np.maximum.at(high, groups, values)
    midranges: Floats = (low + high) / 2
    return midranges
