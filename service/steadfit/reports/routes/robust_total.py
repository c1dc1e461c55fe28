"""The report of /robust-total."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.data.coding import Coding
from steadfit.reports.columns import amounts, cut_note, each, flags, labels, largest, notes, percents
from steadfit.reports.marks import Guide, Labels, Mark, Points, Rule
from steadfit.reports.parts.common import ROWS_FROM_ZERO, coefficient_tables, event_facts, unit_name
from steadfit.reports.parts.domains import domain_plot, domain_table, estimate_fact
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportTable, Section
from steadfit.reports.wording import is_known, number
from steadfit.stats.arrays import Floats
from steadfit_schemas.robust_total import InfluentialUnit, RobustTotalRequest, RobustTotalResponse, SampledUnits

TITLE = "Robust population total"
LABELLED, MOST_LISTED = 12, 200


def sections(request: RobustTotalRequest, response: RobustTotalResponse, coding: Coding) -> Iterator[Section]:
    """The report's parts, in order."""
    units, level = response.units, request.level
    threshold = f", threshold {number(response.threshold)}" if is_known(response.threshold) else ""
    yield Facts(
        [
            estimate_fact("Robust total", response.total, level),
            estimate_fact("Plain total (BLUP)", response.blup, level),
            Fact("Units treated", f"{units.treated.sum():,}", f"{response.method}{threshold}"),
            Fact("Sample", f"{response.sample_size:,}", f"of {response.population_size:,} units"),
            *event_facts(response.event),
        ]
    )
    domains = response.domains or []
    beside = domain_plot(domains, response.method, "blup", level) if domains else _fit_plot(units)
    yield Plots([_bias_plot(units, response.threshold), beside])
    yield domain_table(domains, "blup", level)
    yield _editing_table(response.influential)
    yield from coefficient_tables(response.coefficients, level, coding)


def _bias_plot(units: SampledUnits, threshold: float | None) -> Plot:
    marks = [Rule("y", 0), *_unit_marks(units, units.conditional_bias)]
    if is_known(threshold):
        marks += [Rule("y", threshold, "Threshold", "accent"), Rule("y", -threshold, tone="accent")]
    caption = "The error that each sampled unit is expected to cause in the plain total."
    caption += f" {ROWS_FROM_ZERO}" * (units.id[0] is None)
    return Plot("Conditional biases", caption, "Fitted value", "Conditional bias", marks)


def _fit_plot(units: SampledUnits) -> Plot:
    ends = [np.fmin.reduce(units.fitted), np.fmax.reduce(units.fitted)]
    marks = [*_unit_marks(units, units.observed), Guide(ends, ends)]
    caption = "A unit on the dashed line is as the model expects."
    return Plot("Observed against fitted", caption, "Fitted value", "Observed value", marks)


def _unit_marks(units: SampledUnits, y: Floats) -> list[Mark]:
    x, treated = units.fitted, np.flatnonzero(units.treated)
    top = treated[largest(units.conditional_bias[treated], LABELLED)]
    return [
        Points(x[~units.treated], y[~units.treated], "Left alone"),
        Points(x[treated], y[treated], "Treated", "accent"),
        Labels(x[top], y[top], [unit_name(units.id[index], units.row[index]) for index in top]),
    ]


def _editing_table(listed: Sequence[InfluentialUnit]) -> ReportTable:
    units = listed[:MOST_LISTED]
    columns = [
        labels("Unit", (unit_name(unit.id, unit.row) for unit in units)),
        amounts("Observed", each(units, "observed")),
        amounts("Fitted", each(units, "fitted")),
        amounts("Conditional bias", each(units, "conditional_bias")),
        percents("Share of BLUP", each(units, "share")),
        flags("Treated", each(units, "treated")),
    ]
    if any(each(units, "take_all")):
        columns.append(flags("Take-all", each(units, "take_all")))
    numbering = ROWS_FROM_ZERO * any(unit.id is None for unit in units)
    return ReportTable(
        "Units to check first", columns, notes(cut_note(len(units), len(listed), "the first"), numbering)
    )
