"""The Monte Carlo study of robust totals under repeated sampling from one fixed population."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers, divide, sum_by
from steadfit.stats.glm.batch import can_batch, fit_batch
from steadfit.stats.glm.fit import fit_glm
from steadfit.stats.glm.model import Model
from steadfit.stats.sampling.calibration import Targets, calibrate
from steadfit.stats.sampling.design import Design
from steadfit.stats.sampling.estimates import domains_of, total, treated_values
from steadfit.stats.sampling.outliers import treat_outliers
from steadfit.stats.sampling.variance import Weighting, layouts_of
from steadfit.stats.stack import MOST_COLUMNS, stacks_of
from steadfit.stats.survey import totals
from steadfit.stats.survey.estimate import Estimate, support_of
from steadfit.stats.survey.methods import Method
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.unsampled import Block

PERCENTILES = (5, 25, 50, 75, 95)
# A replicate's result for one method: its estimate, or the code of the refusal.
TotalOrCode = Estimate[float] | str


@dataclass(frozen=True)
class DesignMethod:
    """An estimator that weights the sample by its design, and fits no model."""

    name: str
    calibrated: bool
    robust: bool


DESIGN_METHODS = {
    name + suffix: DesignMethod(name + suffix, name == "greg", bool(suffix))
    for name in ("expansion", "greg")
    for suffix in ("", "_minmax")
}


@dataclass(frozen=True)
class Study:
    """A known population, how to sample it, and the estimators to compare."""

    population: Model  # every unit that is not take-all
    rank: int  # of its matrix; a sample of lower rank cannot predict it
    start: Floats | None  # coefficients near every sample's
    strata: Sequence[tuple[Integers, int]]  # the rows of each, and how many to draw
    cells: Integers  # (N,): each unit's cell of the formula's factors
    take_all: Floats  # the responses of the other units
    methods: Sequence[Method | DesignMethod]
    level: float

    @cached_property
    def column_totals(self) -> tuple[Floats, Floats]:
        """The sums of the model's columns over the population, and a bound on the sums of their sizes."""
        x = self.population.x
        return x.transpose_dot(np.ones(x.n_rows)), np.sqrt(x.n_rows * x.gram().diagonal())

    @cached_property
    def true_total(self) -> float:
        """The sum of the response over the whole population."""
        return float(self.take_all.sum() + self.population.y.sum())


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


def population_coefficients(population: Model) -> Floats | None:
    """A start for every sample's fit. None if the population has no regular fit, though its samples may."""
    with suppress(Refusal):
        if (fit := fit_glm(population)).is_regular:
            return fit.coefficients
    return None


def draw(study: Study, rng: np.random.Generator, replicates: int) -> Draws:
    """Draw samples, and record each method's error and whether its interval covered."""
    errors, covered = np.full((2, replicates, 1 + len(study.methods)), np.nan)
    failures: list[Counter[str]] = [Counter() for _ in errors[0]]
    truth = study.true_total
    slack = 1e-12 * abs(truth)  # an exact fit's interval has no width, and must survive rounding
    samples = [
        np.concatenate([rng.choice(rows, size, replace=False, shuffle=False) for rows, size in study.strata])
        for _ in range(replicates)
    ]
    for replicate, (rows, start) in enumerate(zip(samples, _starts(study, samples), strict=True)):
        for index, result in enumerate(sample_totals(study, rows, start)):
            if isinstance(result, str):
                failures[index][result] += 1
            else:
                errors[replicate, index] = result.estimate - truth
                covered[replicate, index] = result.conf_low - slack <= truth <= result.conf_high + slack
    return Draws(errors, covered, failures)


def _starts(study: Study, samples: Sequence[Integers]) -> list[Floats | None]:
    """The samples' coefficients from one batch, which leaves each one's own fit a single step."""
    starts, x = [study.start] * len(samples), study.population.x
    if (
        study.population.is_linear
        or not can_batch(study.population)
        or not 0 < len(x.dense_at) == x.n_columns <= MOST_COLUMNS
    ):
        return starts
    model, ends = study.population.take(np.concatenate(samples)), np.arange(len(samples) + 1) * len(samples[0])
    for stack in stacks_of(model.x, model.weights, ends, np.ones((len(samples), x.n_columns), dtype=bool)):
        batch = fit_batch(model, stack, None)
        for at in np.flatnonzero(batch.settled & stack.kept.all(axis=1)):
            starts[stack.groups[at]] = batch.summaries.estimate[at]
    return starts


def sample_totals(study: Study, rows: Integers, start: Floats | None) -> list[TotalOrCode]:
    """The BLUP and each method's total for one sample, by the code that serves the routes."""
    methods = [method for method in study.methods if isinstance(method, Method)]
    modelled = iter(_model_based(study, rows, start, methods))
    weighted = cache(partial(_design_based, study, rows))
    return [next(modelled)] + [
        next(modelled) if isinstance(method, Method) else weighted(method.calibrated)[method.robust]
        for method in study.methods
    ]


def _design_based(study: Study, rows: Integers, calibrated: bool) -> list[TotalOrCode]:
    """The plain total and the robust one. Take-all units are added as they are."""
    sizes, members = np.array([(size, len(units)) for units, size in study.strata]).T
    if sizes.min() == 1:
        return ["lonely_cluster"] * 2
    strata, model = np.repeat(np.arange(len(sizes)), sizes), study.population.take(rows)
    design, calibration = Design((members / sizes)[strata], None, strata, sizes / members), None
    if calibrated:
        calibration = calibrate(design.weights, Targets(model.x, *study.column_totals, variance=1 / model.weights))
        if calibration.missed.any():
            return ["totals_unreachable"] * 2
    weighting, whole = Weighting(design, calibration), float(study.take_all.sum())
    domains = domains_of(next(layouts_of(weighting, np.zeros(len(rows), np.int8), 1)), study.level)
    found = total(domains, treated_values(model.y, treat_outliers(weighting, model.y, [slice(None)], None)))
    return [
        Estimate(
            each.estimate[0] + whole, each.std_error[0], np.nan, each.conf_low[0] + whole, each.conf_high[0] + whole
        )
        for each in (found.plain, found.robust)
    ]


def _model_based(study: Study, rows: Integers, start: Floats | None, methods: Sequence[Method]) -> list[TotalOrCode]:
    survey = _survey(study, rows)
    try:
        fit = totals.fit_plain(survey.model, start)
        if fit.qr.rank < study.rank:
            raise Refusal("not_estimable", "The sample misses a level.")
        plain = totals.checked_predictor(survey, fit)
    except Refusal as refusal:
        return [refusal.code] * (1 + len(methods))
    minmax = totals.overall_total(totals.with_method(plain, Method("minmax")), study.level).estimates

    def total_by(method: Method) -> TotalOrCode:
        if method.name == "minmax":
            return minmax.total
        try:
            return totals.overall_total(totals.with_method(plain, method), study.level).estimates.total
        except Refusal as refusal:
            return refusal.code

    return [minmax.blup, *map(total_by, methods)]


def merge(chunks: Sequence[Draws]) -> Draws:
    """The chunks' replicates, in order."""
    return Draws(
        np.concatenate([chunk.errors for chunk in chunks]),
        np.concatenate([chunk.covered for chunk in chunks]),
        [sum(counters, Counter()) for counters in zip(*(chunk.failures for chunk in chunks), strict=True)],
    )


def performance(draws: Draws, index: int, true_total: float) -> Performance:
    """One method's bias, efficiency and coverage, with their Monte Carlo errors."""
    done = ~np.isnan(draws.errors[:, index])
    errors, blup_squares = draws.errors[done, index], draws.errors[done, 0] ** 2
    relative = errors * divide(100, abs(true_total))
    paired = ~np.isnan(blup_squares)  # a design-based method may succeed where the BLUP fails
    squares, blup_squares = errors[paired] ** 2, blup_squares[paired]
    blup_mse = _mean_and_error(blup_squares)[0]
    ratio = divide(_mean_and_error(squares)[0], blup_mse)
    # The delta method for a ratio of means. Both come from the same samples, which cancels most of the noise.
    ratio_error = divide(_mean_and_error(squares - ratio * blup_squares)[1], blup_mse)
    return Performance(
        *_mean_and_error(relative),
        100 * ratio,
        100 * ratio_error,
        float(np.sqrt(_mean_and_error(errors**2)[0])),
        *_mean_and_error(100 * draws.covered[done, index]),
        np.percentile(relative, PERCENTILES).tolist() if done.any() else [np.nan] * len(PERCENTILES),
    )


def _survey(study: Study, rows: Integers) -> Survey:
    population, model = study.population, study.population.take(rows)
    count, nowhere = np.ones(len(population.y)), np.zeros(len(population.y), np.int8)
    count[rows] = 0.0
    frame = Block(population.x, population.offset, 1 / population.weights, count, nowhere, study.cells)
    responses = np.append(study.take_all, model.y)
    return Survey(
        model=model,
        strata=study.cells[rows],
        domains=nowhere[rows],
        clusters=None,
        observed=responses.sum(keepdims=True),
        support=support_of(responses),
        unsampled=sum_by(study.cells, count),
        blocks=lambda: [frame],
    )


def _mean_and_error(values: Floats) -> tuple[float, float]:
    mean = divide(values.sum(), len(values))
    return mean, float(np.sqrt(divide(np.square(values - mean).sum(), len(values) * (len(values) - 1))))
