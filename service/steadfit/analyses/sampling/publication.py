"""From arrays of estimates to the records of /survey-estimate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from steadfit.analyses.records import records
from steadfit.data.levels import Level, spelt
from steadfit.data.sampling.labels import Crossing
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.sampling.estimates import Estimates
from steadfit.stats.survey import estimate
from steadfit_schemas.survey import Estimate
from steadfit_schemas.survey_estimate import SurveyEstimate

Measure = Literal["total", "mean", "derived"]
# Records are built unchecked and share these, since a set of its own would be half of each one's memory.
FIELDS = {model: set(model.model_fields) for model in (Estimate, SurveyEstimate)}


@dataclass(frozen=True)
class CellEstimates:
    """One measure of one variable, in each cell of one table."""

    variable: str
    level: Level | bool | None
    measure: Measure
    crossing: Crossing
    counts: Integers
    estimates: Estimates


def figure_records(figure: CellEstimates) -> Iterator[SurveyEstimate]:
    """A record for each cell."""
    found, names = figure.estimates, figure.crossing.names
    plain = estimate_records(found.plain)
    robust = plain.copy()  # most cells have no treated unit, and need no second record
    changed = (found.robust.estimate != found.plain.estimate) | (found.robust.std_error != found.plain.std_error)
    moved = np.flatnonzero(changed)
    for at, record in zip(moved.tolist(), estimate_records(found.robust.take(moved)), strict=True):
        robust[at] = record
    columns = figure.crossing.cells, figure.counts.tolist(), plain, robust, found.design_effect.tolist()
    for cell, count, one, other, effect in zip(*columns, strict=True):
        yield SurveyEstimate.model_construct(
            FIELDS[SurveyEstimate],
            variable=figure.variable,
            level=figure.level,
            measure=figure.measure,
            domain=dict(zip(names, cell, strict=True)),
            sample_size=count,
            plain=one,
            robust=other,
            design_effect=effect,
        )


def estimate_records(estimates: estimate.Estimate[Floats]) -> list[Estimate | None]:
    """A record for each estimate, or None where it is undefined."""
    return [
        Estimate.model_construct(FIELDS[Estimate], **values) if math.isfinite(values["estimate"]) else None
        for values in records(estimates)
    ]


def areas_table(figures: Sequence[CellEstimates]) -> dict[str, Any]:
    """One table's plain estimates, by column."""
    crossing = figures[0].crossing
    columns: dict[str, Any] = {":".join(crossing.names): list(map(crossing.label, range(len(crossing.cells))))}
    for name, levels in crossing.columns.items():
        columns[name] = [spelt(level) if isinstance(level, bool) else level for level in levels]
    columns.setdefault("sample_size", figures[0].counts)
    for figure in figures:
        parts = [figure.variable, *([] if figure.level is None else [spelt(figure.level)]), figure.measure]
        name = figure.variable if figure.measure == "derived" else "_".join(parts)
        columns.setdefault(name, figure.estimates.plain.estimate)
        columns.setdefault(f"{name}_variance", figure.estimates.variances)
        if figure.measure == "mean":
            columns.setdefault(f"{name}_pooled_variance", figure.estimates.pooled_variances)
    return columns
