"""A total, and the table and the plot of totals by domain, which both survey routes show."""

from collections.abc import Sequence

from steadfit.reports.columns import amounts, counts, cut_note, each, estimates, labels, largest, percents
from steadfit.reports.routes.intervals import MOST_NAMED, interval_plot, series_of
from steadfit.reports.routes.parts import interval_names
from steadfit.reports.sections import Fact, Plot, ReportTable
from steadfit.reports.wording import level_of, number, percent
from steadfit_schemas.robust_total import DomainTotal
from steadfit_schemas.small_area import AreaEstimate
from steadfit_schemas.survey import Estimate

MOST_DOMAINS = 50
Domains = Sequence[DomainTotal | AreaEstimate]


def estimate_fact(name: str, total: Estimate, level: float) -> Fact:
    """A total, with its interval and CV."""
    interval = f"{level_of(level)}: {number(total.conf_low)} to {number(total.conf_high)}"
    return Fact(name, number(total.estimate), f"{interval}; CV {percent(total.cv)}")


def domain_table(domains: Domains, plain: str, level: float) -> ReportTable:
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
    if plain == "eblup":
        columns.append(amounts("Direct", (direct and direct.estimate for direct in each(shown, "direct"))))
    return ReportTable("Domains", columns, cut_note(len(shown), len(domains), "the largest totals"))


def domain_plot(domains: Domains, method: str, plain: str, level: float) -> Plot:
    """Each domain's interval, beside the plain one's if there is room."""
    series = [series_of(f"Total ({method})", each(domains, "total"))]
    if len(domains) <= MOST_NAMED:  # in a crowd, one series would hide the other
        series.append(series_of(plain.upper(), each(domains, plain)))
    return interval_plot("Domain totals", "Total", "domain", each(domains, "domain"), series, level)
