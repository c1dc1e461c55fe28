"""A total, and the table and the plot of totals by domain, which both survey routes show."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from steadfit.reports.columns import Figures, counts, cut_note, each, estimates, labels, largest, percents, separate
from steadfit.reports.parts.common import interval_names
from steadfit.reports.parts.intervals import MOST_NAMED, interval_plot, series_of
from steadfit.reports.sections import Fact, Plot, ReportColumn, ReportTable
from steadfit.reports.wording import level_of, number, percent
from steadfit_schemas.robust_total import DomainTotal
from steadfit_schemas.small_area import AreaEstimate
from steadfit_schemas.survey import Estimate

MOST_DOMAINS = 200
FIELDS = ("estimate", "std_error", "conf_low", "conf_high")
Domain = TypeVar("Domain", bound=DomainTotal | AreaEstimate)
DomainRecords = Sequence[DomainTotal | AreaEstimate]


def estimate_fact(name: str, total: Estimate, level: float) -> Fact:
    """A total, with its interval and CV."""
    interval = f"{level_of(level)}: {number(total.conf_low)} to {number(total.conf_high)}"
    return Fact(name, number(total.estimate), f"{interval}; CV {percent(total.cv)}")


def shown_domains(domains: Sequence[Domain]) -> tuple[list[Domain], str]:
    """All, or else those with the largest totals and with the smallest samples; and a note that says so."""
    chosen = set(largest([domain.total.estimate for domain in domains], MOST_DOMAINS // 2).tolist())
    others = sorted(set(range(len(domains))) - chosen, key=lambda at: (domains[at].sample_size, at))
    chosen.update(others[: MOST_DOMAINS - len(chosen)])
    note = cut_note(len(chosen), len(domains), "the largest totals, and the smallest samples")
    return [domains[at] for at in sorted(chosen)], note


def estimate_columns(
    name: str, found: Sequence[Estimate | None], level: float, beside: Mapping[str, Figures], *, one_unit: bool = True
) -> list[ReportColumn]:
    """Estimates with their errors, intervals and CVs, then those `beside`. Rows in `one_unit` are rounded alike."""
    fields = dict(zip((name, "Std. error", *interval_names(level)), FIELDS, strict=True))
    values = {heading: [getattr(one, field, None) for one in found] for heading, field in fields.items()}
    named = {**values, **beside}
    columns = estimates(values["Std. error"], named) if one_unit else [separate(*item) for item in named.items()]
    return [*columns[:4], percents("CV", [one.cv if one else None for one in found]), *columns[4:]]


def domain_table(domains: DomainRecords, plain: str, level: float) -> ReportTable:
    """Each domain's total and sizes. `plain` names the field of the total that is not robust."""
    shown, note = shown_domains(domains)
    beside = {plain.upper(): each(each(shown, plain), "estimate")}
    if plain == "eblup":
        beside["Direct"] = [direct and direct.estimate for direct in each(shown, "direct")]
    columns = [
        labels("Domain", each(shown, "domain")),
        *estimate_columns("Total", each(shown, "total"), level, beside),
        counts("Sampled", each(shown, "sample_size")),
        counts("Units", each(shown, "population_size")),
    ]
    return ReportTable("Domains", columns, note)


def domain_plot(domains: DomainRecords, method: str, plain: str, level: float) -> Plot:
    """Each domain's interval, beside the plain one's if there is room."""
    series = [series_of(f"Total ({method})", each(domains, "total"))]
    if len(domains) <= MOST_NAMED:  # in a crowd, one series would hide the other
        series.append(series_of(plain.upper(), each(domains, plain)))
    return interval_plot("Domain totals", "Total", "domain", each(domains, "domain"), series, level)
