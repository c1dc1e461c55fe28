"""The report of /fay-herriot."""

from collections.abc import Iterator

from steadfit.data.coding import Coding
from steadfit.reports.columns import cut_note, each, labels, percents, rounded
from steadfit.reports.parts.common import coefficient_tables
from steadfit.reports.parts.domains import MOST_DOMAINS, estimate_columns
from steadfit.reports.parts.intervals import MOST_NAMED, Series, interval_plot, series_of
from steadfit.reports.sections import Fact, Facts, Plots, ReportTable, Section
from steadfit.reports.wording import number
from steadfit_schemas.fay_herriot import FayHerriotRequest, FayHerriotResponse, ModelledArea

TITLE = "Fay-Herriot estimates"


def sections(request: FayHerriotRequest, response: FayHerriotResponse, coding: Coding) -> Iterator[Section]:
    """The report's parts, in order."""
    areas, level = response.domains, request.level
    yield Facts(
        [
            Fact("Areas", f"{len(areas):,}", f"{each(areas, 'direct').count(None):,} without a direct estimate"),
            Fact("Area variance", number(response.variance_components.area), f"by {request.estimation.upper()}"),
        ]
    )
    series = [series_of("EBLUP", each(areas, "eblup"))]
    if len(areas) <= MOST_NAMED:
        series.append(Series("Direct", *(_direct(areas, field) for field in ("estimate", "conf_low", "conf_high"))))
    yield Plots([interval_plot("Area estimates", "Estimate", "area", each(areas, "domain"), series, level)])
    shown = areas[:MOST_DOMAINS]
    columns = [
        labels("Area", each(shown, "domain")),
        *estimate_columns("EBLUP", each(shown, "eblup"), level, {"Direct": _direct(shown, "estimate")}),
        percents("Its CV", _direct(shown, "cv")),
        rounded("Its weight", each(shown, "shrinkage")),
    ]
    yield ReportTable("Areas", columns, cut_note(len(shown), len(areas), "the first"))
    yield from coefficient_tables(response.coefficients, level, coding)


def _direct(areas: list[ModelledArea], field: str) -> list[float]:
    return [getattr(area.direct, field) if area.direct else float("nan") for area in areas]
