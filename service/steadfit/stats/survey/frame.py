"""One pass over the unsampled units, for all that the totals, their intervals and their checks need."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.survey.blup import FittedSample
from steadfit.stats.survey.misfit import Beyond
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.unsampled import predict_block

N_CLASSES = 4


@dataclass(frozen=True)
class Shapes:
    """The ways in which a mean may depart from the model. The same functions serve sampled units and others."""

    link: str
    centre: float  # the sample's typical mean or, under a link other than the identity, linear predictor
    has_offset: bool
    proportional: bool  # a linear model of a positive response whose variance grows with size, as the ratio model
    totals_only: bool
    cutoffs: Floats  # the sample's quartiles of mu

    def curvature(self, eta: Floats, mu: Floats, slope: Floats) -> Floats:
        """How far each mean moves if it bends with size: mu log mu, or the square of the linear predictor."""
        if self.totals_only:  # totals determine only linear terms, and an intercept is the one that may be lacking
            return slope
        if self.link == "identity":
            return mu * np.log(np.maximum(np.abs(mu) / self.centre, 1e-300))
        away = eta - self.centre
        # An offset fixes the power of size, and the first thing to doubt is that power.
        return slope * away if self.has_offset else slope * away * away

    def effect(self, mu: Floats, slope: Floats, variance: Floats | float) -> Floats:
        """z: how far each mean moves with the effect of a domain or a class."""
        return np.maximum(mu, 0.0) if self.proportional else np.abs(slope) * variance

    def size_classes(self, mu: Floats) -> Integers:
        """Each mean's quarter among the sample's means, from 0 for the smallest."""
        return sum(((mu > cutoff).view(np.int8) for cutoff in self.cutoffs), np.zeros(len(mu), np.int8))


@dataclass(frozen=True)
class FrameSums:
    """Sums over unsampled units: one row per domain or, once `of` has pooled some, a single one."""

    size: Floats
    fitted: Floats  # of mu
    gradient: Floats  # (d, p): of F' x, the derivative of `fitted` in the coefficients
    noise: Floats  # of the responses' variances
    curvature: Floats
    effect: Floats
    rate: Floats  # of their strata's sampling fractions
    alike: Floats  # of their strata's sampled means, if only totals are known

    def of(self, domains: slice) -> "FrameSums":
        """These domains as one."""
        return FrameSums(*(part[domains].sum(axis=0, keepdims=True) for part in vars(self).values()))


@dataclass(frozen=True)
class PredictedFrame:
    """The unsampled units, as a fit predicts them."""

    shapes: Shapes
    rates: Floats  # (h,): each stratum's sampling fraction
    domains: FrameSums
    class_effects: Floats  # (4,): as in FrameSums, by class of size
    class_rates: Floats  # (4,)
    beyond: Beyond


def sum_frame(survey: Survey, sample: FittedSample) -> PredictedFrame:
    """Predict every unsampled unit from the sample's fit."""
    model, shapes, n_domains = survey.model, _shapes(survey, sample), len(survey.observed)
    drawn = np.bincount(survey.strata, minlength=len(survey.unsampled))
    rates = drawn / np.maximum(drawn + survey.unsampled, 1)
    means = sum_by(survey.strata, sample.fit.mu, len(drawn)) / np.maximum(drawn, 1)
    # A ratio y / mu can wander only if the mean is positive and the response has no ceiling.
    edge = float(sample.fit.mu.max()) if sample.fit.mu.max() > 0 and survey.support.highest > 1 else np.inf
    sums, gradient = np.zeros((7, n_domains)), np.zeros((n_domains, model.x.n_columns))
    by_class, far = np.zeros((2, N_CLASSES)), [np.zeros((3, 0))]
    for block in survey.blocks():
        eta, mu = predict_block(model, sample.fit.coefficients, block)
        slope, strata = model.link.slope(eta, mu), block.strata if len(rates) > 1 else 0
        noise = model.family.variance(mu) * (block.variance * sample.dispersions[strata])
        effect, classes = shapes.effect(mu, slope, block.variance), shapes.size_classes(mu)
        rate, alike = rates[strata], means[strata] if survey.totals_only else 0.0
        for row, values in enumerate((1.0, mu, noise, shapes.curvature(eta, mu, slope), effect, rate, alike)):
            sums[row] += block.sums(values, n_domains)
        gradient += block.x.group_sums(block.domains, n_domains, slope * block.count)
        by_class += [sum_by(classes, values * block.count, N_CLASSES) for values in (effect, rate)]
        rows = np.flatnonzero(mu > edge)
        far.append(np.array([mu[rows], block.count[rows], block.domains[rows]]))
    # A sample that is subtracted from a domain which it fills leaves rounding error.
    size, fitted, noise, curvature, effect, rate, alike = sums * (sums[0] > 0)
    gradient[size == 0] = 0.0
    mu, count, domains = np.hstack(far)
    by_domain = FrameSums(size, fitted, gradient, noise.clip(0), curvature, effect.clip(0), rate, alike)
    beyond = Beyond(edge, mu, count, domains.astype(np.intp))
    return PredictedFrame(shapes, rates, by_domain, by_class[0], by_class[1], beyond)


def _shapes(survey: Survey, sample: FittedSample) -> Shapes:
    model, fit = survey.model, sample.fit
    if model.link.name == "identity":
        centre = float(np.abs(fit.mu).mean()) or 1.0
    else:
        information = sample.slope**2 / sample.variances
        centre = float(information @ fit.eta / information.sum())
    proportional = model.is_linear and survey.support.lowest == 0 and np.ptp(model.weights) > 0
    cutoffs = np.sort(fit.mu)[np.arange(1, N_CLASSES) * (len(fit.mu) - 1) // N_CLASSES]
    cutoffs += 1e-9 * np.abs(cutoffs)  # so that rounding does not part a unit from its twins in the frame
    has_offset = isinstance(model.offset, np.ndarray)
    return Shapes(model.link.name, centre, has_offset, bool(proportional), survey.totals_only, cutoffs)
