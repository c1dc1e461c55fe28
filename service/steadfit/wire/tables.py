"""Any response as flat tables, found from the types of its fields. So no route has code of its own for files."""

from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np
import polars as pl
from pydantic import BaseModel

from steadfit.wire.encoding import encode_json
from steadfit_schemas.base import Reply
from steadfit_schemas.common import Response
from steadfit_schemas.inference import CovarianceMatrix
from steadfit_schemas.tables import Bulk

SUMMARY = "summary"
TYPES = {float: pl.Float64, int: pl.Int64, bool: pl.Boolean}


def tables_of(response: Response) -> dict[str, pl.DataFrame]:
    """A table for each list of records and each set of columns. All else makes one row, the summary.

    A nested field's column is named by its path, as in `total_std_error`. A `domain` that is an object has a column
    for each key, and a field of named columns takes the `row` numbers of the table before it.
    """
    tables: dict[str, pl.DataFrame] = {}
    summary: list[pl.Series] = []
    for name, field in type(response).model_fields.items():
        value, kind = getattr(response, name), _without_none(field.annotation)
        if value is None and not field.is_required():
            continue
        kind = type(value) if isinstance(value, Reply) else kind  # a field may allow several
        if isinstance(value, CovarianceMatrix):
            tables[name] = _by_column({"": value.terms, **dict(zip(value.terms, value.values, strict=True))})
        elif isinstance(value, dict):  # if the table before it numbers its rows, this one has the same rows
            before = [*tables.values()][-1]
            tables[name] = _by_column(({"": before["row"].to_numpy()} if "row" in before.columns else {}) | value)
        elif isinstance(value, Reply) and _holds_columns(kind):
            tables[name] = _by_column(vars(value))
        elif get_origin(kind) is list and _is_record(item := get_args(kind)[0]):
            tables[name] = pl.DataFrame(_columns("", item, value))
        else:
            summary += _columns("" if name == SUMMARY else name, kind, [value])
    return {SUMMARY: pl.DataFrame(summary)} | tables


def _columns(name: str, kind: Any, values: Sequence[Any]) -> Iterator[pl.Series]:
    if _is_record(kind):
        for inner, field in kind.model_fields.items():
            parts = [None if value is None else getattr(value, inner) for value in values]
            if field.is_required() or any(part is not None for part in parts):
                yield from _columns(f"{name}_{inner}" if name else inner, _without_none(field.annotation), parts)
    elif get_origin(kind) is dict and name == "domain":
        for key in dict.fromkeys(key for value in values for key in value):
            yield _series(f"{name}_{key}", [value.get(key) for value in values])
    elif any(
        isinstance(value, list | dict | BaseModel) for value in values
    ):  # no cell holds a list, so it holds its JSON
        yield pl.Series(name, [encode_json(value).decode() for value in values])
    else:
        yield _series(name, values, TYPES.get(kind) if isinstance(kind, type) else None)


def _by_column(columns: dict[str, Any]) -> pl.DataFrame:
    """A field that has a column for each variable gives them all, as in `adjusted_value_sales`."""
    series = []
    for name, values in columns.items():
        if isinstance(values, dict):
            series += [_series(f"{name}_{key}", column) for key, column in values.items()]
        elif values is not None:
            series.append(_series(name, values))
    return pl.DataFrame(series)


def _series(name: str, values: Any, dtype: Any = None) -> pl.Series:
    """With null for NaN and infinity, as in JSON."""
    if isinstance(values, list) and dtype is None and all(value is None for value in values):
        dtype = pl.String
    elif isinstance(values, list) and dtype is None and len({type(value) for value in values} & {str, bool, int}) > 1:
        values = [value if value is None or isinstance(value, str) else encode_json(value).decode() for value in values]
    series = pl.Series(name, values if isinstance(values, np.ndarray) else list(values), dtype, strict=False)
    return series.set(~series.is_finite().fill_null(True), None) if series.dtype.is_float() else series


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Reply)


def _holds_columns(kind: type[Reply]) -> bool:
    return any(isinstance(mark, Bulk) for field in kind.model_fields.values() for mark in field.metadata)


def _without_none(kind: Any) -> Any:
    kinds = [each for each in get_args(kind) if each is not NoneType]
    return kinds[0] if get_origin(kind) in (Union, UnionType) and len(kinds) == 1 else kind
