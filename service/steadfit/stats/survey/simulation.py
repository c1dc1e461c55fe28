"""The Monte Carlo study of robust totals under repeated sampling from one fixed population."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers, divide
from steadfit.stats.glm.model import Model
from steadfit.stats.matrix import Matrix
from steadfit.stats.survey import totals
from steadfit.stats.survey.blup import sensitivity
from steadfit.stats.survey.estimate import Estimate
from steadfit.stats.survey.methods import Method
from steadfit.stats.survey.remainder import Block, sum_remainder

PERCENTILES = (5, 25, 50, 75, 95)
# A replicate's result for one method: its estimate, or the code of the refusal.
Result = Estimate[float] | str


@dataclass(frozen=True)
class Study:
    population: Model  # every unit that is not take-all
    rank: int  # of its matrix; a sample of lower rank cannot predict it
    start: Floats | None  # coefficients near every sample's
    strata: Sequence[tuple[Integers, int]]  # the rows of each, and how many to draw
    take_all_total: float
    methods: Sequence[Method]
    level: float

    @cached_property
    def true_total(self) -> float:
        return self.take_all_total + float(self.population.y.sum())

    @cached_property
    def whole(self) -> Block:
        """The population as a block. A linear model needs only its mean unit, whatever its size."""
        block = _block(self.population, 1.0)
        if not self.population.is_linear:
            return block
        size = len(block.count)
        mean = Matrix.plain(block.x.transpose_dot(block.count)[np.newaxis] / size)
        offset, variance = float(np.mean(block.offset)), float(np.mean(block.variance))
        return Block(mean, offset, variance, np.array([float(size)]), block.domains[:1])


@dataclass(frozen=True)
class Draws:
    """Replicates by methods, the BLUP first. NaN where a replicate failed."""

    errors: Floats
    covered: Floats
    failures: list[Counter[str]]


@dataclass(frozen=True)
class Performance:
    """Percentages, but for the RMSE."""

    relative_bias: float
    relative_bias_se: float
    relative_efficiency: float
    relative_efficiency_se: float
    rmse: float
    coverage: float
    coverage_se: float
    error_percentiles: list[float]


def draw(study: Study, rng: np.random.Generator, replicates: int) -> Draws:
    errors, covered = np.full((2, replicates, 1 + len(study.methods)), np.nan)
    failures: list[Counter[str]] = [Counter() for _ in errors[0]]
    truth = study.true_total
    slack = 1e-12 * abs(truth)  # an exact fit's interval has no width, and must survive rounding
    for replicate in range(replicates):
        rows = np.concatenate([rng.choice(rows, size, replace=False, shuffle=False) for rows, size in study.strata])
        for index, result in enumerate(estimates(study, rows)):
            if isinstance(result, str):
                failures[index][result] += 1
            else:
                errors[replicate, index] = result.estimate - truth
                covered[replicate, index] = result.conf_low - slack <= truth <= result.conf_high + slack
    return Draws(errors, covered, failures)


def estimates(study: Study, rows: Integers) -> list[Result]:
    """The BLUP and each method's total for one sample, by the code that serves /robust-total."""
    model = study.population.take(rows)
    blocks = [study.whole, _block(model, -1.0)]
    observed = np.array([study.take_all_total + model.y.sum()])
    try:
        fit = totals.fit_plain(model, study.start)
        if fit.factor.rank < study.rank:
            raise Refusal("not_estimable", "The sample misses a level.")
        [remainder] = sum_remainder(model, [fit.coefficients], blocks, 1)
    except Refusal as refusal:
        return [refusal.code] * (1 + len(study.methods))
    plain = totals.Predictors(sensitivity(fit), remainder, Method("minmax"), None, remainder, observed)
    minmax = totals.overall_total(plain, study.level).estimates

    def total(method: Method) -> Result:
        if method.name == "minmax":
            return minmax.total
        try:
            robust = totals.fit_for(method, fit)
            sums = remainder if robust is None else sum_remainder(model, [robust.coefficients], blocks, 1)[0]
        except Refusal as refusal:
            return refusal.code
        predictors = replace(plain, method=method, robust=robust, robust_remainder=sums)
        return totals.overall_total(predictors, study.level).estimates.total

    return [minmax.blup, *map(total, study.methods)]


def merge(chunks: Sequence[Draws]) -> Draws:
    return Draws(
        np.concatenate([chunk.errors for chunk in chunks]),
        np.concatenate([chunk.covered for chunk in chunks]),
        [sum(counters, Counter()) for counters in zip(*(chunk.failures for chunk in chunks), strict=True)],
    )


def performance(draws: Draws, index: int, true_total: float) -> Performance:
    done = ~np.isnan(draws.errors[:, index])
    errors, blup_squares = draws.errors[done, index], draws.errors[done, 0] ** 2
    relative = errors * divide(100, abs(true_total))
    mse, blup_mse = _mean_and_error(errors**2)[0], _mean_and_error(blup_squares)[0]
    ratio = divide(mse, blup_mse)
    # The delta method for a ratio of means. Both come from the same samples, which cancels most of the noise.
    ratio_error = divide(_mean_and_error(errors**2 - ratio * blup_squares)[1], blup_mse)
    return Performance(
        *_mean_and_error(relative),
        100 * ratio,
        100 * ratio_error,
        float(np.sqrt(mse)),
        *_mean_and_error(100 * draws.covered[done, index]),
        np.percentile(relative, PERCENTILES).tolist() if done.any() else [np.nan] * len(PERCENTILES),
    )


def _block(model: Model, count: float) -> Block:
    size = len(model.y)
    return Block(model.x, model.offset, 1 / model.weights, np.full(size, count), np.zeros(size, np.int8))


def _mean_and_error(values: Floats) -> tuple[float, float]:
    mean = divide(values.sum(), len(values))
    return mean, float(np.sqrt(divide(np.square(values - mean).sum(), len(values) * (len(values) - 1))))
