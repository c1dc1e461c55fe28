"""A report as one HTML page, which needs no script and no network."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit.errors import visible
from steadfit.reports.figures import as_svg
from steadfit.reports.formats import CONTENT_SECURITY_POLICY
from steadfit.reports.sections import Plot, Report
from steadfit.reports.wording import prose, words

TEMPLATES = Environment(
    loader=PackageLoader("steadfit.reports"),
    autoescape=True,
    finalize=lambda value: value if hasattr(value, "__html__") else visible(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"prose": prose, "words": words}


def as_html(report: Report) -> str:
    """The page, with every text escaped and every plot inlined."""
    return TEMPLATES.get_template("report.html").render(
        report=report, policy=CONTENT_SECURITY_POLICY, image_of=_data_uri, kind_of=lambda part: type(part).__name__
    )


def _data_uri(plot: Plot) -> str | None:
    svg = as_svg(plot)
    return None if svg is None else "data:image/svg+xml;base64," + b64encode(svg).decode()
