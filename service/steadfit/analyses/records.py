"""From the arrays of `stats` to the records of a response."""

from collections.abc import Iterator

import numpy as np

from steadfit.data.coding import Coding
from steadfit.models.fitted import Kind
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm import model
from steadfit.stats.glm.families import FAMILIES, Family
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.inference import Coefficients
from steadfit_schemas.common import Coefficient, Convergence, WithFamily, WithResponse


def family_and_link(request: WithFamily) -> tuple[Family, Link]:
    """Those that a request names, with the family's default link if it names none."""
    family = FAMILIES[request.family]
    return family, LINKS[request.link or family.default_link]


def kind_of(request: WithResponse, c: float | None = None) -> Kind:
    """The kind of model that a request asks for. With `c` it is robust."""
    return Kind(*family_and_link(request), c, request.event)


def coefficient_records(coding: Coding, table: Coefficients, link: Link = LINKS["identity"]) -> list[Coefficient]:
    """A record for each column of the model."""
    rows = zip(coding.names, records(table), strict=True)
    return [Coefficient(term=name, **with_ratios(values, link)) for name, values in rows]


def with_ratios(values: dict[str, float], link: Link) -> dict[str, float]:
    """Under a logit or log link, an estimate and its interval are also given as odds or rate ratios."""
    if link.name not in ("logit", "log"):
        return values
    ratios = np.exp([values["estimate"], values["conf_low"], values["conf_high"]]).tolist()
    return values | dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True))


def convergence_record(record: model.Convergence) -> Convergence:
    """How an iterative fit ended."""
    return Convergence.model_validate(record, from_attributes=True)


def records(table: object) -> Iterator[dict[str, float]]:
    """The rows of a dataclass whose fields are equally long arrays of floats."""
    columns = vars(table)
    return (dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist())


def expand_to_rows(values: Floats, present: Booleans, fill: float = np.nan) -> Floats:
    """One value per row of the input, from the values of the rows that are `present`."""
    if len(values) == len(present):
        return values
    result = np.full(len(present), fill)
    result[present] = values
    return result
