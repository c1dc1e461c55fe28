"""The report of /small-area."""

from collections.abc import Iterator, Sequence

from steadfit.data.coding import Coding
from steadfit.reports.columns import amounts, counts, each, labels, notes
from steadfit.reports.parts.common import ROWS_FROM_ZERO, coefficient_tables, convergence_fact, event_facts, unit_name
from steadfit.reports.parts.domains import domain_plot, domain_table, estimate_columns, estimate_fact, shown_domains
from steadfit.reports.parts.intervals import interval_plot, series_of
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import is_known, number
from steadfit_schemas.small_area import AreaEstimate, SmallAreaRequest, SmallAreaResponse

TITLE = "Small-area estimates"
ABOUT_BIASES = (
    "A bias is the error that one sampled unit, perhaps of another area, is expected to cause in the EBLUP. "
    "The change includes any benchmarking."
)


def sections(request: SmallAreaRequest, response: SmallAreaResponse, coding: Coding) -> Iterator[Section]:
    """The report's parts, in order."""
    areas, variances, level = response.domains, response.variance_components, request.level
    within = "unit variance" if request.family == "gaussian" else "dispersion"
    unit_variance = f"{within} {number(variances.unit)}" if is_known(variances.unit) else ""
    bootstrap = f"{response.bootstrap.replicates:,} replicates, seed {response.seed}" if response.bootstrap else ""
    unscaled = f"the plain totals sum to {number(sum(area.eblup.estimate for area in areas))}"
    benchmark = [] if request.benchmark is None else [Fact("Benchmark", number(request.benchmark), unscaled)]
    yield Facts(
        [
            estimate_fact("Total", response.total, level),
            *benchmark,
            Fact("Areas", f"{len(areas):,}", f"{each(areas, 'sample_size').count(0):,} without a sample"),
            Fact("Method", response.method, request.family),
            *event_facts(response.event),
            Fact("Area variance", number(variances.area), unit_variance),
            Fact("Std. errors", request.mse, bootstrap),
            convergence_fact(response.convergence),
        ]
    )
    yield Plots([domain_plot(areas, response.method, "eblup", level), _mean_plot(areas, level)])
    yield domain_table(areas, "eblup", level)
    yield _mean_table(areas, level)
    if response.method != "eblup":
        yield _adjustment_table(areas)
    yield from coefficient_tables(response.coefficients, level, coding)


def _mean_table(areas: Sequence[AreaEstimate], level: float) -> ReportTable:
    shown, note = shown_domains(areas)
    means = estimate_columns("Mean", each(shown, "mean"), level, {})
    columns = [labels("Domain", each(shown, "domain")), *means, counts("Sampled", each(shown, "sample_size"))]
    return ReportTable("Means per unit", columns, note)


def _adjustment_table(areas: Sequence[AreaEstimate]) -> ReportTable:
    shown, cut = shown_domains(areas)
    biases = each(shown, "conditional_bias")
    changes = [area.total.estimate - area.eblup.estimate for area in shown]
    values = {"Total less EBLUP": changes, "Largest bias": each(biases, "max"), "Smallest bias": each(biases, "min")}
    change, high, low = (amounts(name, column) for name, column in values.items())

    def units(field: str) -> ReportColumn:
        sources = zip(shown, each(biases, field), strict=True)
        names = (
            unit_name(one.id, one.row) + f", in {one.domain}" * (one.domain != area.domain) for area, one in sources
        )
        return labels("Its unit", names)

    note = notes(ABOUT_BIASES, ROWS_FROM_ZERO * (biases[0].max_unit.id is None), cut)
    columns = [labels("Domain", each(shown, "domain")), change, high, units("max_unit"), low, units("min_unit")]
    return ReportTable("Adjustments, and the units behind them", columns, note)


def _mean_plot(areas: Sequence[AreaEstimate], level: float) -> Plot:
    peopled = [area for area in areas if area.mean]
    series = [series_of("", each(peopled, "mean"))]
    return interval_plot("Domain means", "Mean per unit", "domain", each(peopled, "domain"), series, level)
