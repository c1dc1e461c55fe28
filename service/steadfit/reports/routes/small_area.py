"""The report of /small-area."""

from collections.abc import Iterator, Sequence

from steadfit.reports.columns import each
from steadfit.reports.routes.domains import domain_plot, domain_table, estimate_fact
from steadfit.reports.routes.intervals import interval_plot, series_of
from steadfit.reports.routes.parts import coefficient_tables, convergence_fact, event_facts
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section
from steadfit.reports.wording import is_known, number
from steadfit_schemas.small_area import AreaEstimate, SmallAreaRequest, SmallAreaResponse

TITLE = "Small-area estimates"


def sections(request: SmallAreaRequest, response: SmallAreaResponse, fit: None) -> Iterator[Section]:
    """The report's parts, in order."""
    areas, variances, level = response.domains, response.variance_components, request.level
    within = "unit variance" if request.family == "gaussian" else "dispersion"
    unit_variance = f"{within} {number(variances.unit)}" if is_known(variances.unit) else ""
    bootstrap = f"{response.bootstrap.replicates:,} replicates, seed {response.seed}" if response.bootstrap else ""
    yield Facts(
        [
            estimate_fact("Total", response.total, level),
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
    yield from coefficient_tables(response.coefficients, level)


def _mean_plot(areas: Sequence[AreaEstimate], level: float) -> Plot:
    peopled = [area for area in areas if area.mean]
    series = [series_of("", each(peopled, "mean"))]
    return interval_plot("Domain means", "Mean per unit", "domain", each(peopled, "domain"), series, level)
