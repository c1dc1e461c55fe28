"""From the arrays of `stats` to the records of a response."""

from collections.abc import Iterator

import numpy as np

from steadfit.data.coding import Coding
from steadfit.models.fitted import Kind
from steadfit.stats.glm import model
from steadfit.stats.glm.families import FAMILIES, Family
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.glm.means import ratios_of
from steadfit.stats.inference import Coefficients
from steadfit_schemas.common import Coefficient, Convergence, WithFamily, WithResponse


def family_and_link(request: WithFamily) -> tuple[Family, Link]:
    """The family and link that a request names, with the family's default link if it names none."""
    family = FAMILIES[request.family]
    return family, LINKS[request.link or family.default_link]


def kind_of(request: WithResponse, c: float | None = None) -> Kind:
    """The kind of model that a request asks for. With `c` it is robust."""
    return Kind(*family_and_link(request), c, request.event)


def coefficient_records(coding: Coding, table: Coefficients, link: Link = LINKS["identity"]) -> list[Coefficient]:
    """A record for each column of the model."""
    rows = zip(coding.names, records(table, ratios_of(table, link)), strict=True)
    return [Coefficient(term=name, **values) for name, values in rows]


def convergence_record(record: model.Convergence) -> Convergence:
    """How an iterative fit ended."""
    return Convergence.model_validate(record, from_attributes=True)


def records(table: object, beside: object = None) -> Iterator[dict[str, float]]:
    """The rows of a dataclass whose fields are equally long arrays of floats, and of any other `beside` it."""
    columns = vars(table) | ({} if beside is None else vars(beside))
    return (dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist())
