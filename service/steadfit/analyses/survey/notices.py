"""Warnings that a survey's model may not hold for its population."""

from collections.abc import Iterator

import numpy as np

from steadfit.analyses.notices import level_notices
from steadfit.data.population.overlap import absent_values, recurring_values
from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Rows, Unsampled, blocks_of
from steadfit.errors import quote, rows_named
from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey import assumptions
from steadfit.stats.survey.assumptions import Suspects
from steadfit.stats.survey.oversampling import FrameSizes, oversampling
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.unsampled import predicted_sum
from steadfit_schemas.common import Notice

MUCH_OF_THE_TOTAL = 0.05
MISMATCH = 0.01


def frame_notices(sample: Sample, unsampled: Unsampled, survey: Survey, fit: Fit, total: float) -> Iterator[Notice]:
    """Warn of a frame that disagrees with the sample, of uneven sampling, and of units far out of range."""
    frame = unsampled.parts[0].table
    yield from level_notices(sample.coding, sample.table, unsampled.domains.levels)
    if not any(part.counts.any() for part in unsampled.parts):
        return
    if frame.field == "population" and not unsampled.identified and (name := absent_values(sample, frame)):
        yield Notice(
            code="sample_not_in_population",
            message=f"Some sampled values of {quote(name)} are not in `population`, yet the sample was subtracted "
            "from it. If the frame leaves the sample out, send it as `nonsampled`; else give `id`.",
        )
    if frame.field == "population" and unsampled.identified and sample.roles.count is None:
        yield from _mismatch_notices(sample, unsampled.parts[0])
    if frame.field == "nonsampled":
        yield from _nonsampled_notices(sample, unsampled)
    if sample.roles.cluster is None:  # its test takes units to be drawn one by one
        yield from _sampling_notices(sample, unsampled, survey)
    yield from _extrapolation_notices(sample, unsampled, fit, total)


def spread_notices(sample: Sample, residuals: Floats) -> Iterator[Notice]:
    """Warn if the residuals' spread grows with a predictor."""
    for name in sample.numeric_predictors:
        if ratio := assumptions.growing_spread(sample.table.numbers(name)[sample.modelled], residuals):
            yield Notice(
                code="unequal_variance",
                message=f"Residuals spread {ratio:.1f} times as widely at large {quote(name)} as at small, so large "
                f"units sway the fit and the total loses precision. Name that column as `variance`.",
            )
            return


def leverage_notices(sample: Sample, alone: Booleans | Integers) -> Iterator[Notice]:
    """Warn of the modelled units that are `alone` in settling a coefficient on which predictions rest."""
    if len(rows := sample.table.row_numbers()[sample.modelled][alone]):
        yield Notice(
            code="leverage_one",
            message=f"The leverage is 1 in the sample's {rows_named(rows.tolist())}, as for a stratum's only unit. "
            "The model fits such a unit exactly, so an outlier there goes untreated. Merge such strata.",
        )


def take_all_notices(sample: Sample, suspects: Suspects) -> Iterator[Notice]:
    """Warn of take-all units that lie far from the model."""
    if len(suspects.rows):
        first = int(suspects.rows[0])
        yield Notice(
            code="suspect_take_all",
            message=f"A take-all value lies far from the model in the sample's {rows_named(suspects.rows.tolist())}. "
            f"Row {first} has {sample.response.values[first]:.6g} where about {suspects.fitted[0]:.3g} is expected. "
            "Such a value enters the total whole, and no standard error shows it. Check it for a slip.",
        )


def _mismatch_notices(sample: Sample, frame: Rows) -> Iterator[Notice]:
    for name in sample.numeric_predictors:
        own, theirs = sample.table.numbers(name), frame.table.numbers(name)[frame.counts == 0]
        if abs(own.sum() - theirs.sum()) > MISMATCH * np.abs(own).sum():
            yield Notice(
                code="frame_mismatch",
                message=f"Over the same ids, {quote(name)} totals {own.sum():.6g} in `sample` and {theirs.sum():.6g} "
                "in `population`. The model is fitted to one and applied to the other, which biases the total. "
                "Use the frame's values, of the same date and unit, in both.",
            )
            return


def _nonsampled_notices(sample: Sample, unsampled: Unsampled) -> Iterator[Notice]:
    rows, domains = unsampled.parts[0], unsampled.domains
    # Ids settle the question, and the rows of counted cells are not units.
    if sample.roles.id is None and sample.roles.count is None and (name := recurring_values(sample, rows.table)):
        yield Notice(
            code="sample_may_be_in_nonsampled",
            message=f"Every sampled value of {quote(name)} is found again in `nonsampled`, which is unlikely by "
            "chance. If that frame includes the sample, the total counts it twice: send it as `population`. "
            "With `id` there is no doubt.",
        )
    if (
        sample.roles.domain is not None
        and not np.bincount(domains.frame, minlength=len(domains.levels))[domains.sample].any()
    ):
        yield Notice(
            code="domains_unmatched",
            message=f"No level of {quote(sample.roles.domain)} is in both `sample` and `nonsampled`. If they "
            "are spelt differently, as 1 and '01' are, each domain's total is split in two: spell them alike.",
        )


def _sampling_notices(sample: Sample, unsampled: Unsampled, survey: Survey) -> Iterator[Notice]:
    for name in sample.numeric_predictors:
        values = sample.table.numbers(name)[sample.modelled]
        if values.min() < 0:  # not a size
            continue
        frame = [FrameSizes(part.table.numbers(name), part.counts, part.strata) for part in unsampled.parts]
        if ratio := oversampling(survey, values, frame):
            yield Notice(
                code="informative_sampling",
                message=f"Units of large {quote(name)} are overrepresented in the sample, about {ratio:.1f} to 1, so "
                "any misfit of the model biases the total. Put the design's strata in the formula, as in "
                "`y ~ 0 + x:stratum`, and mark units sampled with certainty as `take_all`. Or weight the sample by "
                "its design, in /survey-estimate.",
            )
            return


def _extrapolation_notices(sample: Sample, unsampled: Unsampled, fit: Fit, total: float) -> Iterator[Notice]:
    for name in sample.numeric_predictors:
        low, high = assumptions.far_range(sample.table.numbers(name)[sample.modelled])
        columns = [part.table.numbers(name) for part in unsampled.parts]
        far = tuple(part.where((x < low) | (x > high)) for part, x in zip(unsampled.parts, columns, strict=True))
        units = sum(float(part.counts.sum()) for part in far)
        predicted = predicted_sum(fit.model, fit.coefficients, blocks_of(sample, fit.qr, far))
        if units > 0 and abs(predicted) > MUCH_OF_THE_TOTAL * abs(total) > 0:
            yield Notice(
                code="extrapolation",
                message=f"{abs(predicted / total):.0%} of the total rests on {units:,.0f} unsampled units whose "
                f"{quote(name)} is far beyond the sample's range. How they differ from the model can only be "
                f"guessed, so the interval is wide. Survey them, as `take_all` units.",
            )
            return
