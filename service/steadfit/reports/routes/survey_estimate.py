"""The report of /survey-estimate."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from steadfit.data.levels import spelt
from steadfit.reports.columns import amounts, counts, cut_note, each, flags, labels, notes, percents, rounded, separate
from steadfit.reports.parts.common import MOST_ROWS, ROWS_FROM_ZERO, unit_name
from steadfit.reports.parts.domains import MOST_DOMAINS, estimate_columns, estimate_fact
from steadfit.reports.parts.intervals import MOST_NAMED, interval_plot, series_of
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportTable, Section
from steadfit.reports.wording import ELSEWHERE
from steadfit_schemas.survey_estimate import (
    InfluentialValue,
    SurveyEstimate,
    SurveyEstimateRequest,
    SurveyEstimateResponse,
)

TITLE = "Survey estimates"
MOST_TABLES = 40


def sections(request: SurveyEstimateRequest, response: SurveyEstimateResponse, fit: None) -> Iterator[Section]:
    """The report's parts, in order."""
    first, level = response.estimates[0], request.level
    facts = [estimate_fact(f"{_name(first)}, robust", first.robust, level)] if first.robust else []
    facts += [estimate_fact("The same, plain", first.plain, level)] if first.plain else []
    treated = Fact("Values treated", f"{sum(each(response.thresholds, 'n_treated')):,}", request.method)
    calibrated = [Fact("Calibration", request.calibration.method)] if request.calibration else []
    yield Facts([*facts, treated, Fact("Sample", f"{first.sample_size:,}", f"{response.df:,} df"), *calibrated])
    by_domain = (record for record in response.estimates if record.domain)
    tables = [list(records) for _, records in groupby(by_domain, lambda record: (_name(record), *record.domain))]
    if tables and (shown := [record for record in tables[0] if record.plain and record.robust]):
        yield Plots([_plot(shown, level)])
    overall = [record for record in response.estimates if not record.domain]
    yield _table("Overall", "Figure", overall, list(map(_name, overall)), level)
    for records in islice(tables, MOST_TABLES):
        title = f"{_name(records[0])}, by {' and '.join(records[0].domain)}"
        yield _table(title, "Domain", records, list(map(_cell, records)), level)
    if len(tables) > MOST_TABLES:
        yield Facts([Fact("Tables", f"{MOST_TABLES} of {len(tables):,} shown", f"the {ELSEWHERE}")])
    yield _editing_table(response.influential)


def _name(record: SurveyEstimate) -> str:
    if record.level is not None:
        return f"{'Count' if record.measure == 'total' else 'Share'} of {record.variable} = {spelt(record.level)}"
    return record.variable if record.measure == "derived" else f"{record.measure.title()} of {record.variable}"


def _cell(record: SurveyEstimate) -> str:
    return ", ".join(map(spelt, record.domain.values()))


def _plot(records: Sequence[SurveyEstimate], level: float) -> Plot:
    kinds = ("robust", "plain")[: 1 + (len(records) <= MOST_NAMED)]
    series = [series_of(kind.title(), each(records, kind)) for kind in kinds]
    return interval_plot("Estimates by domain", _name(records[0]), "domain", list(map(_cell, records)), series, level)


def _table(title: str, heading: str, records: Sequence[SurveyEstimate], names: list[str], level: float) -> ReportTable:
    shown = records[:MOST_DOMAINS]
    plain = {"Plain": [found and found.estimate for found in each(shown, "plain")]}
    columns = [
        labels(heading, names[:MOST_DOMAINS]),
        *estimate_columns("Robust", each(shown, "robust"), level, plain, one_unit=bool(records[0].domain)),
        counts("Sampled", each(shown, "sample_size")),
        rounded("Deff", each(shown, "design_effect")),
    ]
    return ReportTable(title, columns, cut_note(len(shown), len(records), "the first"))


def _editing_table(values: Sequence[InfluentialValue]) -> ReportTable:
    shown = sorted(values, key=lambda value: (not value.treated, -abs(value.share or 0.0)))[:MOST_ROWS]
    column = amounts if len(set(each(shown, "variable"))) == 1 else separate  # each has its own unit
    columns = [
        labels("Variable", each(shown, "variable")),
        labels("Unit", (unit_name(value.id, value.row) for value in shown)),
        column("Observed", each(shown, "observed")),
        column("Adjusted", each(shown, "adjusted_value")),
        column("Conditional bias", each(shown, "conditional_bias")),
        percents("Share of total", each(shown, "share")),
        flags("Treated", each(shown, "treated")),
    ]
    cut = cut_note(len(shown), len(values), "the treated and the largest")
    numbering = ROWS_FROM_ZERO * any(value.id is None for value in shown)
    return ReportTable("Values to check first", columns, notes(cut, numbering))
