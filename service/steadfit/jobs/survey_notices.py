"""Warnings that a survey's model may not hold for its population."""

from collections.abc import Iterator

import numpy as np

from steadfit.data.population.overlap import absent_values, numeric_predictors
from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Rows, Unsampled, blocks_of
from steadfit.errors import quote
from steadfit.stats.arrays import Floats
from steadfit.stats.least_squares import Factor
from steadfit.stats.survey import assumptions
from steadfit.stats.survey.remainder import predict_block
from steadfit_schemas.common import Notice

MUCH_OF_THE_TOTAL = 0.05


def frame_notices(
    sample: Sample, unsampled: Unsampled, factor: Factor, coefficients: Floats, total: float
) -> Iterator[Notice]:
    frame = unsampled.parts[0].table
    if not any(part.counts.any() for part in unsampled.parts):
        return
    if frame.field == "population" and not unsampled.identified and (name := absent_values(sample, frame)):
        yield Notice(
            code="sample_not_in_population",
            message=f"Some sampled values of {quote(name)} are not in `population`, yet the sample was subtracted "
            "from it. If the frame leaves the sample out, send it as `nonsampled`; else give `id`.",
        )
    if sample.roles.take_all is None and not sample.coding.levels:
        yield from _sampling_notices(sample, unsampled)
    yield from _extrapolation_notices(sample, unsampled, factor, coefficients, total)


def spread_notices(sample: Sample, residuals: Floats) -> Iterator[Notice]:
    for name in numeric_predictors(sample):
        if ratio := assumptions.growing_spread(sample.table.numbers(name)[sample.modelled], residuals):
            yield Notice(
                code="unequal_variance",
                message=f"Residuals spread {ratio:.1f} times as widely at large {quote(name)} as at small, so large "
                "units sway the fit and the total loses precision. Name that column as `variance`.",
            )
            return


def _sampling_notices(sample: Sample, unsampled: Unsampled) -> Iterator[Notice]:
    size = sum(float(part.counts.sum()) for part in unsampled.parts)
    for name in numeric_predictors(sample):
        values, first = sample.table.numbers(name), unsampled.parts[0]
        if values.min() < 0:  # not a size
            continue
        if first.table.field == "population_totals":
            ratio = assumptions.oversampling_of_mean(values, first.table.numbers(name) @ first.counts / size)
        else:
            cutoffs = assumptions.size_cutoffs(values)
            above = [sum(_units_above(part, name, cutoff) for part in unsampled.parts) for cutoff in cutoffs]
            ratio = assumptions.oversampling(values, np.maximum(above, 0.0), size)
        if ratio:
            yield Notice(
                code="informative_sampling",
                message=f"Units of large {quote(name)} are overrepresented in the sample, about {ratio:.1f} to 1, so "
                "any misfit of the model biases the total. Put the design's strata in the formula, as in "
                "`y ~ 0 + x:stratum`, and mark units sampled with certainty as `take_all`.",
            )
            return


def _units_above(rows: Rows, name: str, cutoff: float) -> float:
    return float((rows.counts * (rows.table.numbers(name) > cutoff)).sum())


def _extrapolation_notices(
    sample: Sample, unsampled: Unsampled, factor: Factor, coefficients: Floats, total: float
) -> Iterator[Notice]:
    for name in numeric_predictors(sample):
        low, high = assumptions.far_range(sample.table.numbers(name)[sample.modelled])
        columns = [part.table.numbers(name) for part in unsampled.parts]
        far = tuple(part.where((x < low) | (x > high)) for part, x in zip(unsampled.parts, columns, strict=True))
        units = predicted = 0.0
        for _, block in blocks_of(sample, factor, far):
            units += block.count.sum()
            predicted += float(block.count @ predict_block(sample.model, coefficients, block)[1])
        if units > 0 and abs(predicted) > MUCH_OF_THE_TOTAL * abs(total) > 0:
            yield Notice(
                code="extrapolation",
                message=f"{abs(predicted / total):.0%} of the total rests on {units:,.0f} unsampled units whose "
                f"{quote(name)} is far beyond the sample's range. No interval can see how they differ from the "
                "model: survey them, as `take_all` units.",
            )
            return
