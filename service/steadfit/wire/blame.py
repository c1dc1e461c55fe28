"""Which field of a request a refusal concerns, so that a form can show it there."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from steadfit.data.sampling.labels import crossed_names
from steadfit.data.table import Table
from steadfit.errors import Refusal
from steadfit_schemas.base import Request

OF_THE_FORMULA = {"invalid_formula", "transformed_response", "single_level", "degree_too_high", "unknown_level"}
NAMED_FIELD = re.compile(r"`(\w+)[`.]")


@contextmanager
def finding_field(schema: type[Request], given: Mapping[str, Any]) -> Iterator[None]:
    """Give a refusal that has no `field` the one that names its column, or else the first that its detail names."""
    try:
        yield
    except Refusal as refusal:
        named = (name for name in NAMED_FIELD.findall(refusal.detail) if name in given)
        of_formula = "formula" if "formula" in given and refusal.code in OF_THE_FORMULA else None
        refusal.field = refusal.field or _naming(schema, given, refusal) or of_formula or next(named, None)
        raise


def _naming(schema: type[Request], given: Mapping[str, Any], refusal: Refusal) -> str | None:
    """The option that chose the column; or its table, if the choice was good in the request's other table."""
    if refusal.column is None:
        return None
    table, column = refusal.column
    first = next((given[name] for name in schema.table_fields() if isinstance(given.get(name), Table)), None)
    if first is not None and first.field != table and first.find(column):
        return table
    for field in (name for name in schema.column_fields() if name in given):
        texts = [given[field]] if isinstance(given[field], str) else given[field]
        if any(column.casefold() in (text, *crossed_names(text)) for text in map(str.casefold, texts)):
            return field
    return table
