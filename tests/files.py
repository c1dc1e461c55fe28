"""Tables written in each format, and read back as the service reads them."""

import gzip
import io
import tempfile
from pathlib import Path

import httpx
import orjson
import pyreadstat
import pytest
import xlsxwriter

from steadfit.data.levels import values_of
from steadfit.data.readers.files import read_file
from steadfit.data.readers.options import Reading
from steadfit.data.readers.settle import settled
from steadfit.data.table import Text, Unusable
from steadfit.errors import Refusal
from steadfit.limits import DEFAULT_LIMITS
from tests.support import encode, run


def table_of(data, labels=(), limits=DEFAULT_LIMITS, **options):
    reading = Reading("data", limits, labels, **options)
    return settled(read_file(memoryview(data.encode() if isinstance(data, str) else data), reading), reading)


def read(data, **options):
    """Each column as a list, or as the reason why it cannot be used."""
    return {name: cells(column) for name, column in table_of(data, **options).columns.items()}


def cells(column):
    if isinstance(column, Unusable):
        return column.reason
    if isinstance(column, Text):
        return column.fault or column.values.to_list()
    return values_of(column) if column.date else [None if value != value else value for value in column.values.tolist()]


def refusal(data, **options):
    with pytest.raises(Refusal) as caught:
        read(data, **options)
    return caught.value


def form(*parts):
    """The body and the content type. A part's value is text, or a file's name and content."""
    files = [(name, (None, value) if isinstance(value, str) else value) for name, value in parts]
    request = httpx.Request("POST", "http://localhost", files=files)
    return request.read(), request.headers["content-type"]


def send(path, *parts):
    body, content_type = form(*parts)
    return run(path, body, content_type=content_type)


def reply(outcome):
    assert outcome.refusal is None, outcome.refusal
    return orjson.loads(outcome.payload)


def upload(path, **fields):
    """The outcome of a form whose bytes are files, and whose other fields are text or JSON."""

    def part(value):
        return (
            ("file", value) if isinstance(value, bytes) else value if isinstance(value, str) else encode(value).decode()
        )

    return send(path, *((name, part(value)) for name, value in fields.items()))


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def workbook(rows, edit=None, **more_sheets):
    """`edit` is given the book and its first sheet."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        for name, sheet_rows in {"First": rows, **more_sheets}.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(sheet_rows):
                sheet.write_row(at, 0, row)
        if edit:
            edit(book, book.worksheets()[0])
    return file.getvalue()


def statistical(write, frame, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(frame, str(path := Path(folder, "table")), **options)
        return path.read_bytes()


def by_row_name(frame):
    """As pandas' `to_json` writes a table."""
    return orjson.dumps({column.name: {str(row): cell for row, cell in enumerate(column)} for column in frame})


FORMATS = {
    "csv": lambda frame: written(frame.write_csv),
    "french csv": lambda frame: written(frame.write_csv, separator=";", decimal_comma=True),
    "gzip": lambda frame: gzip.compress(written(frame.write_csv)),
    "records": lambda frame: written(frame.write_json),
    "json lines": lambda frame: written(frame.write_ndjson),
    "pandas json": by_row_name,
    "parquet": lambda frame: written(frame.write_parquet),
    "arrow": lambda frame: written(frame.write_ipc),
    "arrow zstd": lambda frame: written(frame.write_ipc, compression="zstd"),
    "stream lz4": lambda frame: written(frame.write_ipc_stream, compression="lz4"),
    "xlsx": lambda frame: workbook([frame.columns, *frame.rows()]),
    "spss": lambda frame: statistical(pyreadstat.write_sav, frame),
    "spss packed": lambda frame: statistical(pyreadstat.write_sav, frame, compress=True),
    "stata": lambda frame: statistical(pyreadstat.write_dta, frame),
    "sas transport": lambda frame: statistical(pyreadstat.write_xport, frame),
}
