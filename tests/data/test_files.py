"""Uploaded files, as spreadsheets, R and data tools write them."""

import io
import random
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from steadfit.errors import Refusal
from steadfit.limits import Limits
from tests.files import FORMATS, read, refusal, table_of, upload, written

CLEAN = {"y": [1.5, 2.25, None], "n": [3, 4, 5], "zone": ["Île", "NA", "Süd"]}
PLAIN = "y,n,zone\n1.5,3,Île\n2.25,4,NA\nNA,5,Süd\n"
FRENCH = "y;n;zone\n1,5;3;Île\n2,25;4;NA\n;5;Süd\n"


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
        (",", "1", "-"),
        (",", "1", "(42)"),
        (",", "1", "11.5 p"),
        (",", "1", "Inf"),
        (",", "1", '"1,234"'),
        (",", "1", "12%"),
        ("\t", "1", "1,234"),
        (";", "1", "1.234"),
        (";", "1,5", "2.5"),
    ],
)
def test_an_odd_cell_among_numbers_is_named(separator, usual, odd):
    table = read(f"y{separator}x\n" + f"1{separator}{usual}\n" * 200 + f"1{separator}{odd}\n")
    assert f"'{odd.strip(chr(34))}' in row 200" in table["x"]
    assert table["y"] == [1] * 201


def test_a_repeated_name_spoils_only_its_columns():
    table = read("x,y,x\n1,2,3\n")
    assert "2 columns have that name" in table["x"]
    assert table["y"] == [2]


@pytest.mark.parametrize("row", ["4,5", "4,5,6,7", '4,5,"open\n7,8,9', "4,5\n,,"])
def test_a_ragged_row_is_named(row):
    fault = refusal(f"a,b,c\n1,2,3\n{row}\n1,2,3\n1,2,3\n")
    assert (fault.code, fault.detail[:7]) == ("ragged_row", "Line 3 ")


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_accents_written_apart_are_composed(kind):
    frame = pl.DataFrame({"re\u0301gion": ["I\u0302le", "Île"], "x": [1, 2]})
    assert read(FORMATS[kind](frame))["région"] == ["Île", "Île"]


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
        "time": ([datetime(2024, 3, 1), datetime(2024, 3, 1, 8)], ["2024-03-01", "2024-03-01T08:00:00"]),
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
    assert len(read(data, limits=Limits(max_table_cells=100))["x"]) == 50
    fault = refusal(data, limits=Limits(max_table_cells=99))
    assert (fault.status, fault.code) == (413, "table_too_large")


@pytest.mark.parametrize("kind", ["gzip", "parquet", "arrow zstd", "stream lz4", "xlsx"])
def test_unpacked_size_limit(kind):
    data = FORMATS[kind](pl.DataFrame({"x": [f"{at}" + "a" * 2000 for at in range(100)]}))
    fault = refusal(data, limits=Limits(max_body_bytes=100_000))
    assert len(data) < 100_000
    assert (fault.status, fault.code) == (413, "body_too_large")


@pytest.mark.parametrize(
    "kind", ["gzip", "records", "parquet", "arrow", "arrow zstd", "stream lz4", "xlsx", "spss", "stata"]
)
def test_damaged_files_are_refused(kind):
    data = FORMATS[kind](pl.DataFrame(CLEAN))
    assert refusal(data[: len(data) // 2]).status == 400
    chance, statuses = random.Random(1), set()
    for _ in range(40):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.randrange(256)
        if fault := upload("/columns", data=bytes(damaged)).refusal:
            statuses.add(fault.status)
    assert 400 in statuses
    assert statuses <= {400, 413, 422}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"x","y"\n"24\\" screen",1\n"b",2\n"27\\" screen",3\n', ['24" screen', "b", '27" screen']),
        ('"x" "y"\n"1" "24\\"" 1\n"2" "b" 2\n', ['24"', "b"]),
        ('x,y\n"24"" screen",1\n"C:\\",2\n', ['24" screen', "C:\\"]),
        ('"x","y"\n"a",1\nNA,2\n"NA",3\n', ["a", None, "NA"]),
        ("x,y\n" + "a" * 200_000 + ",1\n", ["a" * 200_000]),
    ],
    ids=["R", "R with spaces", "doubled", "bare NA", "long"],
)
def test_quoted_cells(text, expected):
    assert read(text)["x"] == expected


@pytest.mark.parametrize("n_dittos", [1, 2, 3])
def test_ditto_marks_swallow_no_rows(n_dittos):
    text = "g\ty\na\t1\n" + '"\t2\n' * n_dittos + "b\t3\n"
    assert "Line 3 " in refusal(text).detail
    assert "`read.data.quotes`" in refusal(text).detail
    assert read(text, quotes="none")["g"] == ["a", *['"'] * n_dittos, "b"]


def test_a_header_that_looks_compressed():
    assert read("x^2,y\n1,2\n") == {"x^2": [1], "y": [2]}


def test_a_name_in_another_case_is_that_column_unless_two_are():
    table = table_of("Rent,AREA,area\n1,2,3\n")
    assert [table.numbers(name)[0] for name in ("rent", "AREA", "area")] == [1, 2, 3]
    with pytest.raises(Refusal, match="no column 'Area'"):
        table.column("Area")


def test_options_replace_each_guess():
    text = "1|2\nmiasto|y\nŁódź|1.234\nKraków|-\nRazem|1.234\n".encode("cp1250")
    options = {"encoding": "cp1250", "header_row": 2, "last_row": 4, "separator": "|", "decimal": ",", "missing": ["-"]}
    assert read(text, **options) == {"miasto": ["Łódź", "Kraków"], "y": [1234, None]}


@pytest.mark.parametrize(
    ("kind", "option"), [("csv", {"sheet": "a"}), ("parquet", {"header_row": 2}), ("csv", {"encoding": "rot13"})]
)
def test_an_option_that_cannot_apply_is_refused(kind, option):
    assert next(iter(option)) in refusal(FORMATS[kind](pl.DataFrame(CLEAN)), **option).detail


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(encoding):
    options = {"use_dictionary": False, "column_encoding": {"zone": encoding}}
    assert read(written(lambda file: pq.write_table(pa.table(CLEAN), file, **options))) == CLEAN


def test_a_failed_checksum_names_its_column():
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    data = written(lambda file: pq.write_table(pa.table(CLEAN), file, **options))
    damaged = data.replace(np.float64(2.25).tobytes(), np.float64(9.25).tobytes())
    assert "'y' fail their checksum" in refusal(damaged).detail


@pytest.mark.parametrize(
    "text", ['{"x": [1, 2], "y": [3, 4], "x": [5, 6]}', '[{"x": 1, "y": 3, "x": 5}, {"x": 2, "y": 4, "x": 6}]']
)
def test_a_key_given_twice_spoils_its_column(text):
    table = read(text)
    assert "2 columns have that name" in table["x"]
    assert table["y"] == [3, 4]


def test_nan_from_python_gets_a_hint():
    assert "Send null" in refusal('{"x": [1, NaN]}').detail


def test_other_layouts_of_pandas_get_a_hint():
    assert 'orient="records"' in refusal('{"columns": ["x"], "index": [0], "data": [[1]]}').detail


def test_another_kind_of_zip_is_not_called_damaged():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", PLAIN)
    assert "Unpack it" in refusal(file.getvalue()).detail


PIECES = [*'1.,;\t\n\n\r"\\ -(x', "NA", "Total", "2024-01-31", "1 234,5", "$", "12:30", "{", "[", "é", "sep=;"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=40))
@example(['x\n"'])
@example(["x,y\n1,2\r3,4\n"])
def test_any_text_is_read_or_refused_for_its_cause(pieces):
    refused = upload("/columns", data="".join(pieces).encode()).refusal
    assert refused is None or (refused.status < 500 and "may be damaged" not in refused.detail)


def test_marks_for_missing_values_reach_typed_dates_and_short_floats():
    table = pa.table({"end": [date(2024, 1, 2), date(9999, 12, 31)], "x": pa.array([1.5, -99.9], pa.float32())})
    data = written(lambda file: pq.write_table(table, file))
    assert read(data, missing=["9999-12-31", "-99.9"]) == {"end": ["2024-01-02", None], "x": [1.5, None]}
