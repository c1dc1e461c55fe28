"""The files of SPSS, Stata and SAS, read by ReadStat."""

import io
import re
from collections.abc import Callable
from typing import Any

import polars as pl
import pyreadstat

from steadfit.data.readers.columnar import typed_column
from steadfit.data.readers.header import named_table
from steadfit.data.readers.options import Reading
from steadfit.data.readers.sizes import require_bytes, require_cells
from steadfit.data.table import Column, Source, Table, Text, Unusable
from steadfit.errors import quote

READERS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "SPSS": pyreadstat.read_sav,
    "Stata": pyreadstat.read_dta,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
# Display formats that mark a date, beyond the few that the reader knows.
MORE_FORMATS = {
    "date": re.compile(r"%-?t?d|[AEJS]?DATE\d|MOYR|QYR|WKYR|MONYY|YYMM|YYMON|YYQ|MMYY|MMDDYY|DDMMYY|WORDDAT|WEEKDAT"),
    "datetime": re.compile(r"%-?t[cC]|DATETIME|YMDHMS"),
}


def read_statistical(kind: str, data: bytes, reading: Reading) -> Table:
    """Values that the file declares missing are missing, and so is empty text."""
    read, field, limits = READERS[kind], reading.field, reading.limits
    _, about = read(io.BytesIO(data), metadataonly=True, output_format="polars")
    width, row_bytes = max(about.number_columns, 1), max(sum(about.variable_storage_width.values()), 1)

    def require_room(n_rows: int) -> None:
        require_cells(field, n_rows * width, limits)
        require_bytes(f"`{field}`", n_rows * row_bytes, limits)

    require_room(about.number_rows or 0)
    # A file may not state its length, so reading stops one row past the limits.
    most = min(limits.max_table_cells // width, limits.max_body_bytes // row_bytes) + 1
    shown = set(filter(None, about.original_variable_types.values()))
    dates = {f"extra_{name}_formats": list(filter(form.match, shown)) for name, form in MORE_FORMATS.items()}
    frame, about = read(io.BytesIO(data), row_limit=0 if about.number_rows else most, output_format="polars", **dates)
    require_room(frame.height)

    def column_at(at: int) -> Column | Unusable:
        values = frame.to_series(at)
        values = values.replace("", None) if values.dtype == pl.String else values
        labels = {} if reading.value_labels is False else about.variable_value_labels.get(values.name, {})
        absent = [code for code, label in labels.items() if label in reading.missing]
        values = values.set(values.is_in(pl.Series(absent).cast(values.dtype).implode()), None) if absent else values
        return _labelled(values, labels, reading) or typed_column(values.to_arrow())

    return named_table(field, frame.columns, frame.height, column_at, Source(kind))


def _labelled(values: pl.Series, labels: dict[Any, str], reading: Reading) -> Text | Unusable | None:
    """A factor in the order of its codes, as by R's `haven::as_factor`; None if no value has a label."""
    if not labels:
        return None
    codes = values.drop_nulls().unique().sort().to_list()
    codes = [code for code in codes if str(code).removesuffix(".0") not in reading.missing]
    named = {code: labels[code] for code in codes if code in labels}
    if not named:
        return None
    if len(set(named.values())) < len(codes):
        code, label = next(iter(named.items()))
        return Unusable(
            f"has a label for some values, such as {quote(label)} for {quote(code)}, but not one of its own for each. "
            f"List codes that mean missing in {reading.option('missing')}, or read the codes by setting "
            f"{reading.option('value_labels')} to false."
        )
    return Text(
        values.replace_strict(named, default=None, return_dtype=pl.String), tuple(named.values()), categorical=True
    )
