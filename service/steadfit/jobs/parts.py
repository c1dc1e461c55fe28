"""Parts of responses that several jobs share."""

from collections.abc import Iterator

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.observations import Observations
from steadfit.errors import quote_some
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.inference import Coefficients
from steadfit.stats.least_squares import Factor
from steadfit_schemas.common import Coefficient, Notice

FEW_CLUSTERS = 20


def coefficient_records(coding: Coding, table: Coefficients) -> list[Coefficient]:
    return [Coefficient(term=name, **values) for name, values in zip(coding.names, records(table), strict=True)]


def records(table: object) -> Iterator[dict[str, float]]:
    """The rows of a dataclass whose fields are equally long arrays of floats."""
    columns = vars(table)
    return (dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist())


def row_notices(data: Observations) -> Iterator[Notice]:
    if data.n_dropped:
        message = f"{count(data.n_dropped, 'row')} with a missing value in a column in use dropped from the fit."
        yield Notice(code="rows_dropped", message=message)
    if data.n_unweighted:
        message = f"{count(data.n_unweighted, 'row')} of weight zero left out of the fit and its degrees of freedom."
        yield Notice(code="zero_weights", message=message)


def alias_notices(coding: Coding, factor: Factor) -> Iterator[Notice]:
    if not factor.kept.all():
        names = quote_some(name for name, kept in zip(coding.names, factor.kept, strict=True) if not kept)
        yield Notice(
            code="aliased_terms",
            message=f"Earlier columns determine {names}, so no coefficient is estimated for them. "
            "Remove the redundant terms, or merge empty cells.",
        )


def cluster_notices(n_clusters: int) -> Iterator[Notice]:
    if n_clusters < FEW_CLUSTERS:
        message = f"With only {n_clusters} clusters, clustered errors are noisy and tend to be too small."
        yield Notice(code="few_clusters", message=message)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + "s" * (n != 1)


def scatter(values: Floats, present: Booleans, fill: float = np.nan) -> Floats:
    """One value per row of the input, from the values of the rows that are `present`."""
    if len(values) == len(present):
        return values
    result = np.full(len(present), fill)
    result[present] = values
    return result
