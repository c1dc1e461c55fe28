"""The table and the plot of totals by domain, which both survey routes show."""

from collections.abc import Sequence

from steadfit.reports.columns import counts, cut_note, each, estimates, labels, largest, percents
from steadfit.reports.routes.intervals import MOST_NAMED, interval_plot, series_of
from steadfit.reports.routes.parts import interval_names
from steadfit.reports.sections import Plot, Table
from steadfit_schemas.robust_total import DomainTotal
from steadfit_schemas.small_area import AreaEstimate

MOST_DOMAINS = 50
Domains = Sequence[DomainTotal | AreaEstimate]


def domain_table(domains: Domains, plain: str, level: float) -> Table:
    """`plain` is the field of the total that is not robust."""
    top = largest([domain.total.estimate for domain in domains], MOST_DOMAINS)
    shown = [domains[index] for index in sorted(top)]
    totals, (low, high) = each(shown, "total"), interval_names(level)
    values = {
        "Total": each(totals, "estimate"),
        "Std. error": each(totals, "std_error"),
        low: each(totals, "conf_low"),
        high: each(totals, "conf_high"),
        plain.upper(): each(each(shown, plain), "estimate"),
    }
    *robust, plain_total = estimates(values["Std. error"], values)
    columns = [
        labels("Domain", each(shown, "domain")),
        counts("Sampled", each(shown, "sample_size")),
        counts("Units", each(shown, "population_size")),
        *robust,
        percents("CV", each(totals, "cv")),
        plain_total,
    ]
    return Table("Domains", columns, cut_note(len(shown), len(domains), "the largest totals"))


def domain_plot(domains: Domains, method: str, plain: str, level: float) -> Plot:
    series = [series_of(f"Total ({method})", each(domains, "total"))]
    if len(domains) <= MOST_NAMED:  # in a crowd, one series would hide the other
        series.append(series_of(plain.upper(), each(domains, plain)))
    return interval_plot("Domain totals", "Total", "domain", each(domains, "domain"), series, level)
