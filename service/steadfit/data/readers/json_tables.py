"""JSON documents whose tables, by column or by record, become arrays without an object per number."""

import json
import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import orjson
import polars as pl
import simdjson

from steadfit.data.readers.header import repeated
from steadfit.data.readers.json_document import CountingObject, outlined, restore, slice_texts
from steadfit.data.readers.options import Reading
from steadfit.data.readers.outline import Array
from steadfit.data.readers.sizes import FREE_CELLS, require_cells
from steadfit.data.readers.transpose import transpose
from steadfit.data.table import Column, Numbers, Source, Table, Text, Unusable, assemble
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits

# An absent key takes no bytes but fills a cell, so a short text could ask for a vast table.
MAX_CELLS_PER_BYTE = 4
JSON_LINES = re.compile(rb"\s*\{[^\n]*\}[ \r]*\n\s*\{")
ROW_NAMES = Source(row_names=frozenset(["_row"]))  # as jsonlite writes them
OTHER_ORIENTS = ({"columns", "index", "data"}, {"schema", "data"})  # pandas' "split" and "table"
KINDS = {
    int: "a number",
    float: "a number",
    bool: "a boolean",
    str: "text",
    list: "a list",
    dict: "an object",
}

# A run of cells: decoded, or the count of a run of nulls, or the cells themselves if they are not of one kind.
Run = Column | int | list[Any]


def read_document(body: bytes | memoryview, table_fields: Collection[str], limits: Limits) -> dict[str, Any]:
    """The fields of a JSON object, with a `Table` for each of `table_fields`."""
    with outlined(body) as (document, arrays):
        if not isinstance(document, dict):
            raise Refusal("invalid_request", "The body must be a JSON object with the request's fields.")
        return {
            field: _table(field, value, arrays, limits)
            if field in table_fields and value is not None
            else restore(value, arrays)
            for field, value in document.items()
        }


def read_table(field: str, text: bytes, limits: Limits) -> Table:
    """A JSON text that is one table."""
    with outlined(text, f"`{field}`") as (value, arrays):
        return _table(field, value, arrays, limits)


def read_json_file(text: bytes, reading: Reading) -> Table:
    """A file that is one table, or JSON Lines: a record on each line."""
    if JSON_LINES.match(text):
        text = b"[%b]" % b",".join(line for line in text.splitlines() if line.strip())
    table = read_table(reading.field, text, reading.limits)
    return replace(table, source=replace(table.source, kind="JSON text"))


def _table(field: str, value: Any, arrays: list[Array], limits: Limits) -> Table:
    if isinstance(value, list):
        runs, n_rows, repeats = _runs_by_record(field, arrays[value[0]], limits)
        return Table(field, {name: _join(runs.pop(name)) for name in list(runs)} | repeats, range(n_rows), ROW_NAMES)
    if not isinstance(value, dict) or value.keys() in OTHER_ORIENTS:
        raise Refusal(
            "invalid_table",
            f'`{field}` must be a table: {{"x": [1, 2]}} by column, or [{{"x": 1}}, {{"x": 2}}] by record, as from '
            'pandas with orient="records".',
        )
    by_key = bool(value) and all(isinstance(cells, dict) for cells in value.values())
    columns, lengths = {}, []
    for name, runs_of_column in (_runs_by_key if by_key else _runs_by_column)(field, value, arrays, limits):
        columns[name] = _join(runs_of_column)
        lengths.append(sum(map(_length, runs_of_column)))
    return assemble(field, columns | _repeats(value), lengths, ROW_NAMES)


def _repeats(value: dict[str, Any]) -> dict[str, Unusable]:
    uses = value.uses.items() if isinstance(value, CountingObject) else ()
    return {name: repeated(count) for name, count in uses if count > 1}


def _runs_by_key(
    field: str, table: dict[str, Any], arrays: list[Array], limits: Limits
) -> Iterator[tuple[str, list[Run]]]:
    """As pandas writes a table by default: each column is an object, with the rows' names as its keys."""
    rows = dict.fromkeys(chain.from_iterable(table.values()))
    require_cells(field, len(rows) * len(table), limits)
    for name, cells in table.items():
        if cells.keys() != rows.keys() or _repeats(cells):
            detail = f"Column {quote(name)} of `{field}` must name the same rows as the other columns, once each."
            raise Refusal("invalid_table", detail)
        yield name, [_run([cells[row] for row in rows])]


def _runs_by_column(
    field: str, table: dict[str, Any], arrays: list[Array], limits: Limits
) -> Iterator[tuple[str, list[Run]]]:
    parser, n_cells = simdjson.Parser(), 0
    for name, value in table.items():
        if not isinstance(value, list):
            raise Refusal("invalid_table", f"Column {quote(name)} of `{field}` must be a list of values.")
        runs: list[Run] = []
        for text in slice_texts(arrays[value[0]]):
            runs.append(_decode(parser, text))
            n_cells += _length(runs[-1])
            require_cells(field, n_cells, limits)
        yield name, runs


def _runs_by_record(field: str, array: Array, limits: Limits) -> tuple[dict[str, list[Run]], int, dict[str, Unusable]]:
    parser, n_rows = simdjson.Parser(), 0
    repeats: dict[str, Unusable] = {}
    runs: dict[str, list[Run]] = {}
    most_cells = FREE_CELLS + MAX_CELLS_PER_BYTE * (array.cuts[-1] - array.cuts[0])
    for text in slice_texts(array):
        if texts := transpose(text):
            keys, *columns = texts
            decoded = [_decode(parser, column) for column in columns]
            found: dict[str, Run] = CountingObject(list(zip(orjson.loads(keys), decoded, strict=True)))
            repeats |= _repeats(found)
            names, count = list(found), _length(next(iter(found.values())))
        else:
            records = _records(field, text, n_rows)
            if text.count(b'":') > sum(map(len, records)):  # more keys were written than read, or text holds the like
                repeats |= ChainMap(*map(_repeats, json.loads(text, object_pairs_hook=CountingObject)))
            found, names, count = {}, list(dict.fromkeys(chain.from_iterable(records))), len(records)
        runs |= {name: [n_rows] for name in names if name not in runs}
        if len(runs) * (n_rows + count) > most_cells:
            raise Refusal(
                "table_too_sparse",
                f"The records of `{field}` have {len(runs)} or more different keys, nearly all absent from each "
                "record. Keys are column names: give every record the same ones.",
                413,
            )
        require_cells(field, len(runs) * (n_rows + count), limits)
        found = found or {name: _run([record.get(name) for record in records]) for name in names}
        for name, column_runs in runs.items():
            column_runs.append(found.get(name, count))
        n_rows += count
    return runs, n_rows, repeats


def _records(field: str, text: bytes, first_row: int) -> list[dict[str, Any]]:
    records: list[Any] = orjson.loads(text)
    if set(map(type, records)) - {dict}:
        row = first_row + next(i for i, record in enumerate(records) if not isinstance(record, dict))
        raise Refusal("invalid_table", f'Row {row} of `{field}` must be an object, such as {{"x": 1}}.')
    return records


def _decode(parser: simdjson.Parser, text: bytes) -> Run:
    return _numbers(parser, text) or _run(orjson.loads(text))


def _numbers(parser: simdjson.Parser, text: bytes) -> Numbers | None:
    """The array in one step, if it holds numbers and nothing else."""
    if text.find(b"[", 1) >= 0 or b'"' in text:  # `as_buffer` would flatten nested arrays
        return None
    integers = b"." not in text and b"e" not in text and b"E" not in text
    try:
        cells: Any = parser.parse(text)
        buffer = cells.as_buffer(of_type="i" if integers else "d")
    except (TypeError, ValueError, RuntimeError):
        return None
    return Numbers(np.frombuffer(buffer, dtype=np.int64 if integers else np.float64))


def _run(cells: list[Any]) -> Run:
    types = set(map(type, cells))
    complete = NoneType not in types
    types.discard(NoneType)
    if not types:
        return len(cells)
    if types == {str}:
        return Text(pl.Series(cells, dtype=pl.String))
    if types == {bool}:
        return Numbers(np.array(cells, dtype=bool if complete else np.float64), boolean=True)
    if types <= {int, float}:
        exact = complete and types == {int} and max(cells) < 2**63
        return Numbers(np.array(cells, dtype=np.int64 if exact else np.float64))
    return cells


def _length(run: Run) -> int:
    return run if isinstance(run, int) else len(run) if isinstance(run, list) else len(run.values)


def _join(runs: Sequence[Run]) -> Column | Unusable:
    if len(runs) == 1 and isinstance(runs[0], Column):
        return runs[0]
    runs = [run for run in runs if _length(run)]
    filled = [run for run in runs if not isinstance(run, int)]
    if all(isinstance(run, Numbers) for run in filled):
        booleans = {run.boolean for run in filled if isinstance(run, Numbers)}
        if len(booleans) < 2:
            arrays = [run.values if isinstance(run, Numbers) else np.full(_length(run), np.nan) for run in runs]
            return Numbers(np.concatenate(arrays) if arrays else np.zeros(0), boolean=any(booleans))
    if all(isinstance(run, Text) for run in filled):
        series = [r.values if isinstance(r, Text) else pl.Series([None] * _length(r), dtype=pl.String) for r in runs]
        return Text(pl.concat(series))
    return Unusable(_why_mixed(runs))


def _why_mixed(runs: Sequence[Run]) -> str:
    first_rows: dict[str, int] = {}
    for row, cell in enumerate(cell for run in runs for cell in _cells(run)):
        if isinstance(cell, list | dict):
            return f"holds {KINDS[type(cell)]} in row {row}. A cell must be a number, text, a boolean or null."
        if cell is not None:
            first_rows.setdefault(KINDS[type(cell)], row)
        if len(first_rows) > 1:
            break
    found = " and ".join(f"{kind} in row {row}" for kind, row in first_rows.items())
    return f"mixes kinds: it has {found}. Use one kind throughout, and null for a missing value."


def _cells(run: Run) -> list[Any]:
    if isinstance(run, Numbers):
        kind = bool if run.boolean else float
        return [None if np.isnan(value) else kind(value) for value in run.values.tolist()]
    return [None] * run if isinstance(run, int) else run if isinstance(run, list) else run.values.to_list()
