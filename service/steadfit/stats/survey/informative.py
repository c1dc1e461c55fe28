"""Refuses a sample that favours some units, where it also shows that the model is wrong about them."""

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.inference import t_quantile
from steadfit.stats.survey.blup import Blup, FittedSample, prediction_variance
from steadfit.stats.survey.frame import N_CLASSES, PredictedFrame
from steadfit.stats.survey.misfit import add_terms
from steadfit.stats.survey.oversampling import oversampling_of_mean
from steadfit.stats.survey.survey import Survey

STEEP_RATIO = 2.5  # between the sampling rates of two classes
UNEVEN_SCORE = 4.0  # how many standard deviations chi-squared lies above its mean
BIAS_SCORE = 3.0
LEVEL = 0.95  # fixed, so that the caller's `level` does not decide whether there is an answer


def require_uninformative(survey: Survey, sample: FittedSample, frame: PredictedFrame, plain: Blup) -> None:
    """Give each class of size, then of domain, an effect of its own, and see how far the total moves."""
    mu, rates, sums = sample.fit.mu, frame.rates[survey.strata], frame.domains
    effect = frame.shapes.effect(mu, sample.slope, 1 / survey.model.weights)

    def require(columns: Floats, totals: Floats, what: str) -> None:
        if bias := _bias(sample, plain, columns, totals, sums.gradient.sum(axis=0)):
            raise Refusal(
                "model_contradicted",
                f"Sampling rates differ steeply {what}, and so do the residuals: the sample shows that this model "
                f"puts the total about {abs(bias):.3g} too {'high' if bias > 0 else 'low'}. Put the design's strata "
                "in the formula, as in `y ~ 0 + x:stratum`, and mark units sampled with certainty as `take_all`. "
                "If the design has no strata, make them from classes of the sampling probability. Or weight the sample "
                "by its design, in /survey-estimate.",
            )

    def by_class(classes: Integers) -> Floats:
        return np.where(classes[:, np.newaxis] == np.arange(N_CLASSES), effect[:, np.newaxis], 0.0)

    if survey.totals_only:
        alike = float(sums.alike.sum())
        if alike > 0 and oversampling_of_mean(mu, float(mu.mean()) * plain.predicted / alike):
            require(sample.slope[:, np.newaxis], sums.curvature.sum(keepdims=True), "with size")
    else:
        classes = frame.shapes.size_classes(mu)
        drawn, expected = _counts(classes, rates, frame.class_rates)
        if _uneven(drawn, expected) and _steep(drawn, expected):
            require(by_class(classes), frame.class_effects, "with size")
    drawn, expected = _counts(survey.domains, rates, sums.rate)
    # Units that are drawn together leave domains uneven by chance, as fewer and larger units would.
    together = 1.0 if survey.clusters is None else float(np.bincount(survey.clusters)[survey.clusters].mean())
    if not survey.holds_domains and _uneven(drawn / together, expected / together):
        classes = _classes_of_rate(drawn, expected)
        if _steep(sum_by(classes, drawn), sum_by(classes, expected)):
            require(by_class(classes[survey.domains]), sum_by(classes, sums.effect, N_CLASSES), "by `domain`")


def _bias(sample: FittedSample, plain: Blup, columns: Floats, totals: Floats, gradient: Floats) -> float:
    """The BLUP less that of the model with these columns, if it exceeds both chance and the interval; else 0."""
    added = add_terms(sample, columns)
    imbalance = added.imbalance(totals, gradient)
    # Dividing by 1 - h twice is the jackknife, which holds up where a class has few units.
    residuals = added.residuals / np.sqrt(np.maximum(1 - added.leverage, 1e-8))
    chance = prediction_variance(sample, added.directions @ imbalance, residuals, added.leverage, 0.0).total
    margin = t_quantile(LEVEL, plain.variance.df) * np.sqrt(plain.variance.total)
    bias = -float(imbalance @ added.effects)
    return bias if abs(bias) > BIAS_SCORE * np.sqrt(chance) and abs(bias) > margin else 0.0


def _counts(groups: Integers, rates: Floats, unsampled_rates: Floats) -> tuple[Floats, Floats]:
    """Each group's sampled units, and how many it would have if the formula's strata were all of the design."""
    drawn = np.bincount(groups, minlength=len(unsampled_rates)).astype(np.float64)
    return drawn, sum_by(groups, rates, len(unsampled_rates)) + unsampled_rates.clip(0)


def _uneven(drawn: Floats, expected: Floats) -> bool:
    """Pearson's test, with the variance that it has when the groups are small."""
    drawn, expected = drawn[expected > 0], expected[expected > 0]
    excess = ((drawn - expected) ** 2 / expected).sum() - (len(drawn) - 1)
    return bool(excess > UNEVEN_SCORE * np.sqrt(2 * (len(drawn) - 1) + (1 / expected).sum()))


def _steep(drawn: Floats, expected: Floats) -> bool:
    rates = drawn[drawn > 0] / expected[drawn > 0]
    return bool(rates.max() >= STEEP_RATIO * rates.min())


def _classes_of_rate(drawn: Floats, expected: Floats) -> Integers:
    """Domains in order of their sampling rate, cut into classes with about equal samples."""
    order = np.argsort(drawn / np.maximum(expected, 1e-300), kind="stable")
    classes = np.empty(len(drawn), np.intp)
    classes[order] = N_CLASSES * (drawn[order].cumsum() - drawn[order] / 2) // drawn.sum()
    return classes.clip(classes[drawn > 0].min())  # a domain without a sample joins the lowest
