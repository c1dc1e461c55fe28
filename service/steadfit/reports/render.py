"""From a response to the bytes of its report."""

from collections.abc import Callable, Iterable
from typing import Any

from steadfit.jobs.attachments import Attachments
from steadfit.reports.formats import Format
from steadfit.reports.routes.columns import describe_table
from steadfit.reports.routes.diagnostics import diagnose
from steadfit.reports.routes.glm import fit_glm
from steadfit.reports.routes.ols import fit_ols
from steadfit.reports.routes.prediction import predict_interval
from steadfit.reports.routes.robust_total import robust_total
from steadfit.reports.routes.selection import select_terms
from steadfit.reports.routes.simulation import simulate
from steadfit.reports.routes.small_area import small_area
from steadfit.reports.routes.smoothing import smooth
from steadfit.reports.sections import Report, Section, Table
from steadfit.reports.text import as_text
from steadfit_schemas.base import Request
from steadfit_schemas.common import ModelResponse, Response

Describe = Callable[[Any, Any, Attachments], Iterable[Section]]
TITLES: dict[Describe, str] = {
    fit_ols: "Linear model",
    diagnose: "Checks of a linear model",
    select_terms: "Model selection",
    predict_interval: "Predictions",
    smooth: "Smooth curve",
    fit_glm: "Generalised linear model",
    robust_total: "Robust population total",
    small_area: "Small-area estimates",
    simulate: "Simulation study",
    describe_table: "Columns of a table",
}
# Each is named after its operation's id.
ROUTES = {describe.__name__: describe for describe in TITLES}


def render(operation: str, format: Format, request: Request, attached: Attachments, response: Response) -> bytes:
    describe = ROUTES[operation]
    sections = [part for part in describe(request, response, attached) if not isinstance(part, Table) or part.rows]
    formula = response.formula if isinstance(response, ModelResponse) else ""
    report = Report(TITLES[describe], formula, response.warnings, sections)
    if format == "text":
        return as_text(report).encode()
    from steadfit.reports.page import as_html  # Matplotlib is slow to load, and only a page needs it

    return as_html(report).encode()
