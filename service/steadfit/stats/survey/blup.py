"""The best predictor of a total under a GLM, each sampled unit's conditional bias, and the variance.

With J the information and t the gradient of the unsampled units' predicted sum, a sampled unit moves the
total by a = t' J^-1 x F' / v for each unit of its own response, beyond counting for itself.
"""

from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Booleans, Floats, Integers, matrix_root, row_squares, sum_by
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey.survey import Survey

# Satterthwaite's rule takes one large residual for a variance known from one unit, and would double the interval.
MIN_DF = 6.0
NEARLY_ONE = 1 - 1e-8


@dataclass(frozen=True)
class FittedSample:
    """What every domain's predictor needs to know of the sampled units. Each array but the last is (n,)."""

    fit: Fit
    clusters: Integers | None
    slope: Floats  # F'
    variances: Floats  # v
    residuals: Floats
    leverage: Floats
    exact: Booleans  # the units that are fitted exactly, whatever their response
    error_variances: Floats  # an estimate of each response's variance that trusts the model's only where `exact`
    dispersions: Floats  # (h,): by stratum


@dataclass(frozen=True)
class Variance:
    """The variance of a prediction's error."""

    estimation: float  # from the coefficients
    noise: float  # from the unsampled units' own departures from the model
    df: float

    @property
    def total(self) -> float:
        """Both parts, which are independent."""
        return self.estimation + self.noise


@dataclass(frozen=True)
class Blup:
    """The predicted sum of some unsampled units."""

    predicted: float
    extra_weights: Floats  # (n,): a
    biases: Floats  # (n,): a e
    variance: Variance


def fitted_sample(survey: Survey, fit: Fit) -> FittedSample:
    """Residuals, leverages and dispersions of the fit to a survey's sample."""
    model = fit.model
    slope, variances = model.link.slope(fit.eta, fit.mu), model.variances(fit.mu)
    hat = fit.least_squares.leverage()
    exact = hat == 1
    residuals = np.where(exact, 0.0, model.y - fit.mu)
    eventless = model.at_bound(fit.mu) & fit.convergence.separated
    dispersions = _dispersions(survey, fit, residuals**2 / variances * ~eventless, 1 - hat)
    own = dispersions[survey.strata]
    errors = np.where(exact, own * variances, residuals**2 / np.where(exact, 1.0, 1 - hat))
    # A cell without events has no residuals, yet its rate is not known to be zero. Its leverages sum to 1,
    # so this gives it the variance of two events, as Agresti and Coull's interval does.
    errors = np.where(eventless, 2 * hat * np.fmax(own, 1.0), errors)
    return FittedSample(fit, survey.clusters, slope, variances, residuals, hat, exact | eventless, errors, dispersions)


def blup(sample: FittedSample, predicted: float, direction: Floats, noise: float) -> Blup:
    """The best linear unbiased predictor of some unsampled units' sum, with each sampled unit's weight and bias.

    `predicted` is their sum of mu, `direction` is J^-1 times its gradient, and `noise` sums their variances.
    """
    weights = sample.fit.model.x.dot(direction) * sample.slope / sample.variances
    variance = prediction_variance(sample, weights, sample.residuals, sample.leverage, noise)
    return Blup(predicted, weights, weights * sample.residuals, variance)


def prediction_variance(
    sample: FittedSample, weights: Floats, residuals: Floats, hat: Floats, noise: float
) -> Variance:
    """The sandwich variance sum (a e)^2 / (1 - h) of a weighted sum of the responses. R: `vcovHC`, type HC2.

    `residuals` and their leverages `hat` may be those of a larger model, or clipped ones.
    """
    exact = sample.exact | (hat > NEARLY_ONE)
    terms = weights**2 * np.where(exact, sample.error_variances, residuals**2 / np.where(exact, 1.0, 1 - hat))
    used = np.abs(weights) > 1e-9 * np.abs(weights).max()
    most_df = float((1 - hat) @ used)
    if sample.clusters is not None and terms.any():
        independent = terms.sum()
        terms, n_free = _by_cluster(sample, sample.clusters, weights * used, residuals, terms, exact)
        most_df = min(most_df, n_free)
        noise *= max(terms.sum() / independent, 1.0)  # the unsampled units come in clusters too
    estimation = float(terms.sum())
    # Satterthwaite: when a few terms make up the variance, it is known as poorly as from a few units.
    df = 1 / float(np.square(terms / estimation).sum()) if estimation > 0 else np.inf
    return Variance(estimation, noise, min(max(df, MIN_DF), most_df if most_df > 0.5 else MIN_DF))


def _by_cluster(
    sample: FittedSample, clusters: Integers, weights: Floats, residuals: Floats, terms: Floats, exact: Booleans
) -> tuple[Floats, float]:
    """Each cluster's term of the variance, and the degrees of freedom that the clusters leave.

    A cluster's leverage is the share of its sum's variance that the fit takes up: h for a single unit, and 1 / m
    for one of m equal clusters, which gives the factor m / (m - 1) of R's `survey`.
    """
    n_clusters = int(clusters.max()) + 1
    taken = sample.fit.model.x.group_sums(clusters, n_clusters, weights * sample.slope) @ sample.fit.qr.root
    whole = sum_by(clusters, weights**2 * sample.variances)
    hat = row_squares(taken) / np.where(whole > 0, whole, 1.0)
    alone = hat > NEARLY_ONE
    if (np.bincount(clusters, (weights != 0) & ~exact, n_clusters)[alone] > 1).any():
        raise Refusal(
            "lonely_cluster",
            "A stratum of the formula has only one sampled `cluster`, so nothing shows how its clusters differ. Merge "
            "it with a like stratum. If that cluster is the whole stratum, give each of its units a label of its own.",
        )
    sums = sum_by(clusters, weights * residuals * ~exact) ** 2 / np.where(alone, 1.0, 1 - hat)
    return sums + sum_by(clusters, terms * exact), float((1 - hat) @ (whole > 0))


def estimation_variances(sample: FittedSample, gradients: Floats, error_variances: Floats) -> Floats:
    """The sandwich variance of many predicted sums at once, from their gradients, (d, p)."""
    root = sample.fit.qr.root
    middle = sample.fit.model.x.gram_in(root, (sample.slope / sample.variances) ** 2 * error_variances)
    return row_squares(gradients @ root @ matrix_root(middle))


def _dispersions(survey: Survey, fit: Fit, squares: Floats, df: Floats) -> Floats:
    """Pearson's estimate in each stratum, or the whole sample's where a stratum has no residuals to go by."""
    n_strata = len(survey.unsampled)
    if fit.model.family is BINOMIAL:  # counts are often overdispersed; a 0/1 response cannot be
        return np.ones(n_strata)
    sums, dfs = sum_by(survey.strata, squares, n_strata), sum_by(survey.strata, df, n_strata)
    own = (dfs > 0.5) & (sums > 1e-20 * sums.max())
    return np.where(own, sums / np.maximum(dfs, 0.5), fit.pearson_dispersion)
