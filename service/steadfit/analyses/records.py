"""From the arrays of `stats` to the records of a response."""

from collections.abc import Iterator

import numpy as np

from steadfit.data.coding import Coding
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm import model
from steadfit.stats.glm.families import FAMILIES, Family
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.inference import Coefficients
from steadfit_schemas.common import Coefficient, Convergence, WithFamily


def family_and_link(request: WithFamily) -> tuple[Family, Link]:
    """Those that a request names, with the family's default link if it names none."""
    family = FAMILIES[request.family]
    return family, LINKS[request.link or family.default_link]


def coefficient_records(coding: Coding, table: Coefficients) -> list[Coefficient]:
    """A record for each column of the model."""
    return [Coefficient(term=name, **values) for name, values in zip(coding.names, records(table), strict=True)]


def convergence_record(record: model.Convergence) -> Convergence:
    """How an iterative fit ended."""
    return Convergence.model_validate(record, from_attributes=True)


def records(table: object) -> Iterator[dict[str, float]]:
    """The rows of a dataclass whose fields are equally long arrays of floats."""
    columns = vars(table)
    return (dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist())


def scatter(values: Floats, present: Booleans, fill: float = np.nan) -> Floats:
    """One value per row of the input, from the values of the rows that are `present`."""
    if len(values) == len(present):
        return values
    result = np.full(len(present), fill)
    result[present] = values
    return result
