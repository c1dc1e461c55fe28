"""Uploaded files, as spreadsheets, R and data tools write them."""

import gzip
import io
import random
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from steadfit.data.readers.files import read_file
from steadfit.data.table import Text, Unusable
from steadfit.errors import Refusal
from steadfit.limits import Limits

CLEAN = {"y": [1.5, 2.25, None], "n": [3, 4, 5], "zone": ["Île", "NA", "Süd"]}
PLAIN = "y,n,zone\n1.5,3,Île\n2.25,4,NA\nNA,5,Süd\n"
FRENCH = "y;n;zone\n1,5;3;Île\n2,25;4;NA\n;5;Süd\n"


def read(data, labels=(), **limits):
    """Each column as a list, or as the reason why it cannot be used."""
    table = read_file("data", data.encode() if isinstance(data, str) else data, labels, Limits(**limits))
    return {name: cells(column) for name, column in table.columns.items()}


def cells(column):
    if isinstance(column, Unusable):
        return column.reason
    if isinstance(column, Text):
        return column.values.to_list()
    return [None if value != value else value for value in column.values.tolist()]


def refusal(data, **limits):
    with pytest.raises(Refusal) as caught:
        read(data, **limits)
    return caught.value


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def workbook(rows, far_cell=None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
            if "=1/0" in row:
                sheet.write_formula(at, row.index("=1/0"), "=1/0", None, "#DIV/0!")
        if far_cell:
            sheet.write(far_cell, 1)
    return file.getvalue()


FORMATS = {
    "csv": lambda frame: written(frame.write_csv),
    "gzip": lambda frame: gzip.compress(written(frame.write_csv)),
    "records": lambda frame: written(frame.write_json),
    "parquet": lambda frame: written(frame.write_parquet),
    "arrow": lambda frame: written(frame.write_ipc),
    "arrow zstd": lambda frame: written(frame.write_ipc, compression="zstd"),
    "stream lz4": lambda frame: written(frame.write_ipc_stream, compression="lz4"),
    "xlsx": lambda frame: workbook([frame.columns, *frame.rows()]),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_table(kind):
    assert read(FORMATS[kind](pl.DataFrame(CLEAN))) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        FRENCH,
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace(",", " , "),
        PLAIN.replace(",", "\t"),
        FRENCH.replace(";", "\t"),
        "sep=;\n" + FRENCH,
        "Sales\n" + PLAIN,
        "Sales, by zone\nMade by us, today\n\n" + PLAIN + ",,\n \n",
        "Ventes, 2024;;\n;;\n" + FRENCH,
        'y, n, zone\n1.5, 3, "Île"\n2.25, 4, "NA"\n, 5, "Süd"\n',
        '"","y","n","zone"\n"1",1.5,3,"Île"\n"2",2.25,4,"NA"\n"3",NA,5,"Süd"\n',
        '"";"y";"n";"zone"\n"1";1,5;3;"Île"\n"2";2,25;4;"NA"\n"3";NA;5;"Süd"\n',
        '"y" "n" "zone"\n"1" 1.5 3 "Île"\n"2" 2.25 4 "NA"\n"3" NA 5 "Süd"\n',
        "y\tn\tzone\na\t1.5\t3\tÎle\nb\t2.25\t4\tNA\nc\tNA\t5\tSüd\n",
    ],
)
def test_text_as_people_save_it(text, encoding):
    assert read(text.encode(encoding)) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "Größe", "œuf à 5 €", "Ärger", "çà"])
def test_tiny_files_keep_their_accents(word, encoding):
    assert read(f"{word};b\n1;2\n".encode(encoding)) == {word: [1], "b": [2]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("town\nNew York\nLos Angeles\n", {"town": ["New York", "Los Angeles"]}),
        ("x,y\n", {"x": [], "y": []}),
        ("x,y\n1,a;b\n2,c;d\n", {"x": [1, 2], "y": ["a;b", "c;d"]}),
        ('x,y\n1,5" nail\n2,6" nail\n', {"x": [1, 2], "y": ['5" nail', '6" nail']}),
        ('x,y\n1,"a,\nb"\n2,\n', {"x": [1, 2], "y": ["a,\nb", None]}),
        ("x,y\n1,2\nNA,NA\n,\n", {"x": [1, None], "y": [2, None]}),
        ("x,y\n01.10,TRUE\n01.1,FALSE\n", {"x": ["01.10", "01.1"], "y": [True, False]}),
        ("x;y\n1,234;2\n", {"x": [1.234], "y": [2]}),
        ("g,2020\na,1\nb,2\n", {"g": ["a", "b"], "2020": [1, 2]}),
    ],
)
def test_awkward_tables(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(("late", "expected"), [("007", "007"), ("9007199254740993", 2**53 + 1), ("2.5", 2.5)])
def test_a_late_cell_is_not_retyped(late, expected):
    assert read("code,x\n" + "01,1\n" * 500 + f"02,{late}")["x"][-1] == expected


@pytest.mark.parametrize(
    ("separator", "usual", "odd"),
    [
        (",", "1", "n/a"),
        (",", "1", "Inf"),
        (",", "1", '"1,234"'),
        (",", "1", "12%"),
        ("\t", "1", "1,234"),
        (";", "1", "1.234"),
        (";", "1,5", "1.234,5"),
        (";", "1,5", "2.5"),
        (";", "1", "1 234"),
    ],
)
def test_an_odd_cell_among_numbers_is_named(separator, usual, odd):
    table = read(f"y{separator}x\n" + f"1{separator}{usual}\n" * 200 + f"1{separator}{odd}\n")
    assert f"'{odd.strip(chr(34))}' in row 200" in table["x"]
    assert table["y"] == [1] * 201


@pytest.mark.parametrize("kind", sorted(FORMATS.keys() - {"records"}))
def test_labels_are_text(kind):
    frame = pl.DataFrame({"id": [7, None, 12], "x": [1, 2, 3]})
    assert read(FORMATS[kind](frame), ["id"])["id"] == ["7", None, "12"]


def test_a_repeated_name_spoils_only_its_columns():
    table = read("x,y,x\n1,2,3\n")
    assert "2 columns have that name" in table["x"]
    assert table["y"] == [2]


@pytest.mark.parametrize("row", ["4,5", "4,5,6,7", '4,5,"open\n7,8,9', "4,5\n,,"])
def test_a_ragged_row_is_named(row):
    fault = refusal(f"a,b,c\n1,2,3\n{row}\n1,2,3\n1,2,3\n")
    assert (fault.code, fault.detail[:7]) == ("ragged_row", "Line 3 ")


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(("label", "last", "n_rows"), [("Total", 7.5, 3), ("Total SA", 9.0, 4), ("d", 7.5, 4)])
def test_a_last_row_is_skipped_only_if_it_is_called_a_total_and_is_one(kind, label, last, n_rows):
    frame = pl.DataFrame({"firm": ["a", "b", "c", label], "x": [1.0, 2.5, 4.0, last]})
    assert read(FORMATS[kind](frame))["x"] == [1.0, 2.5, 4.0, last][:n_rows]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_accents_written_apart_are_composed(kind):
    frame = pl.DataFrame({"re\u0301gion": ["I\u0302le", "Île"], "x": [1, 2]})
    assert read(FORMATS[kind](frame))["région"] == ["Île", "Île"]


def test_sheet():
    rows = [
        ["Survey"],
        [],
        [None, "x", "code", "day", "big", 2020],
        ["a", 1.23456789012e-7, "01.10", date(2024, 3, 1), True, 1],
        [],
        ["b", 1 / 3, "01.1", date(2024, 3, 2), False, "=1/0"],
    ]
    table = read(workbook(rows))
    assert "in row 1" in table.pop("2020")
    assert table == {
        "x": [1.23456789012e-7, 1 / 3],
        "code": ["01.10", "01.1"],
        "day": ["2024-03-01", "2024-03-02"],
        "big": [True, False],
    }


def test_numbers_typed_as_text_in_a_sheet():
    table = read(workbook([["x", "y"], ["1,5", "1,234"], [2, 2]]))
    assert table["x"] == [1.5, 2]
    assert "decimals or thousands" in table["y"]


def test_an_absent_column_names_its_likeness_and_the_sheet():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet("Notes").write("A1", "RENT")
        book.add_worksheet("Flats").write_column("A1", ["rent", 900])
    with pytest.raises(Refusal, match=r"Did you mean .*RENT.* Only the sheet .*Notes"):
        read_file("data", file.getvalue(), (), Limits()).column("rent")


def write_stream(table, file):
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize("write", [pq.write_table, write_stream])
def test_typed_columns(write):
    usable = {
        "gap": ([1.0, np.nan], [1, None]),
        "long": ([2**53 + 1, 1], [2**53 + 1, 1]),
        "money": ([Decimal("1.10"), None], [1.1, None]),
        "day": ([date(2024, 3, 1), None], ["2024-03-01", None]),
        "time": ([datetime(2024, 3, 1), datetime(2024, 3, 1, 8)], ["2024-03-01", "2024-03-01 08:00:00"]),
        "level": (pa.array(["b", None]).dictionary_encode(), ["b", None]),
        "flag": ([True, None], [1, None]),
        "nothing": ([None, None], [None, None]),
    }
    others = {"list": [[1], [2]], "far": [1.0, np.inf], "__index_level_0__": [4, 5]}
    source = pa.table({name: given for name, (given, _) in usable.items()} | others)
    table = read(written(lambda file: write(source, file)))
    assert "has the type 'list" in table.pop("list")
    assert "infinite in row 1" in table.pop("far")
    assert table == {name: expected for name, (_, expected) in usable.items()}


@pytest.mark.parametrize("kind", FORMATS)
def test_cell_limit(kind):
    data = FORMATS[kind](pl.DataFrame({"x": range(50), "y": range(50)}))
    assert len(read(data, max_table_cells=100)["x"]) == 50
    fault = refusal(data, max_table_cells=99)
    assert (fault.status, fault.code) == (413, "table_too_large")


@pytest.mark.parametrize("kind", ["gzip", "parquet", "arrow zstd", "stream lz4", "xlsx"])
def test_unpacked_size_limit(kind):
    data = FORMATS[kind](pl.DataFrame({"x": [f"{at}" + "a" * 2000 for at in range(100)]}))
    fault = refusal(data, max_body_bytes=100_000)
    assert len(data) < 100_000
    assert (fault.status, fault.code) == (413, "body_too_large")


@pytest.mark.parametrize("far_cell", ["XFD1048576", "CV1000000"])
def test_one_far_cell_is_refused(far_cell):
    fault = refusal(workbook([["x"], [1]], far_cell))
    assert (fault.status, fault.code) == (413, "table_too_sparse")


@pytest.mark.parametrize("kind", sorted(FORMATS.keys() - {"csv"}))
def test_damaged_files_are_refused(kind):
    data = FORMATS[kind](pl.DataFrame(CLEAN))
    assert refusal(data[: len(data) // 2]).status == 400
    chance, statuses = random.Random(1), set()
    for _ in range(40):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.randrange(256)
        try:
            read(bytes(damaged))
        except Refusal as fault:
            statuses.add(fault.status)
    assert 400 in statuses
    assert statuses <= {400, 413, 422}
