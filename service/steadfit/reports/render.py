"""From a result to its bytes, in any format."""

from importlib import import_module
from typing import Any

from steadfit.analyses.result import Result
from steadfit.operations import operation_of
from steadfit.reports.formats import FILE_TYPES, Format
from steadfit.reports.sections import Report, ReportTable
from steadfit.reports.text import as_text
from steadfit.wire.encoding import encode_json
from steadfit_schemas.base import Request
from steadfit_schemas.common import ModelResponse


def render(request: Request, format: Format, table: str | None, result: Result[Any, Any]) -> bytes:
    """The response as JSON, one `table` or all as a file, or its report. The request's tables are not read."""
    response = result.response
    if format == "json":
        return encode_json(response)
    if format in FILE_TYPES:
        from steadfit.wire.files import as_file  # on first use, so that a worker is ready no later for it

        return as_file(response, format, table, operation_of(request).tables)
    route = import_module(f"steadfit.reports.routes.{operation_of(request).report}")
    parts = route.sections(request, response, result.fit)
    sections = [part for part in parts if not isinstance(part, ReportTable) or part.rows]
    formula = response.formula if isinstance(response, ModelResponse) else ""
    report = Report(route.TITLE, formula, response.warnings, sections, getattr(response, "seed", None))
    if format == "text":
        return as_text(report).encode()
    from steadfit.reports.page import as_html  # Matplotlib is slow to load, and only a page needs it

    return as_html(report).encode()
