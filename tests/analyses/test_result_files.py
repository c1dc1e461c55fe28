"""Replies as CSV, Parquet and xlsx."""

import io
import zipfile

import fastexcel
import numpy as np
import polars as pl
import pytest

from steadfit import examples
from steadfit.operations import OPERATIONS
from tests.support import call, column, encode, run

READERS = {
    "csv": pl.read_csv,
    "parquet": pl.read_parquet,
    "xlsx": lambda data: fastexcel.read_excel(data).load_sheet(0).to_polars(),
}
every_format = pytest.mark.parametrize("format", READERS)


def file_of(path, format, fields, table=None):
    outcome = run(path, encode(fields), format=format, table=table)
    assert outcome.refusal is None, outcome.refusal
    return outcome.payload


def table_of(path, format, fields, table=None):
    return READERS[format](file_of(path, format, fields, table))


@every_format
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_every_route_gives_its_main_table_with_every_digit(operation, format):
    sent = call(operation.path, **operation.example)[operation.tables[0]]
    columns = sent if isinstance(sent, dict) else {name: column(sent, name) for name in sent[0]}
    columns |= {f"groups_{name}": labels for name, labels in columns.pop("groups", {}).items()}
    plain = {name: values for name, values in columns.items() if not isinstance(values[0], dict | list)}
    table = table_of(operation.path, format, operation.example)
    assert {name: table[name].to_list() for name in plain} == plain


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_each_sheet_is_a_table_that_can_be_asked_for(operation):
    sheets = fastexcel.read_excel(file_of(operation.path, "xlsx", operation.example)).sheet_names
    assert (sheets[0], sheets[-1]) == (operation.tables[0], "warnings")
    for name in sheets:
        assert table_of(operation.path, "parquet", operation.example, name).width > 0


@every_format
def test_a_nested_field_has_a_column_for_each_part(format):
    sent = call("/robust-total", **examples.ROBUST_TOTAL)
    domains = table_of("/robust-total", format, examples.ROBUST_TOTAL)
    assert domains["total_conf_low"].to_list() == [domain["total"]["conf_low"] for domain in sent["domains"]]
    summary = table_of("/robust-total", format, examples.ROBUST_TOTAL, "summary")
    assert summary["blup_estimate"].to_list() == [sent["blup"]["estimate"]]


@every_format
def test_every_row_is_written_and_a_null_is_empty(format):
    fields = examples.OLS | {"new_data": {"area": [None, *np.linspace(30, 90, 499)], "district": ["old"] * 500}}
    table = table_of("/predict-interval", format, fields)
    assert table["fitted"].to_list() == call("/predict-interval", **fields)["predictions"]["fitted"]


def test_optional_parts_have_tables_too():
    options = {"include": ["model", "covariance_matrix"], "compare": "district", "hypotheses": ["area = 9"]}
    fields = examples.OLS | options | {"reduced_formula": "rent ~ area"}
    sent = call("/fit/ols", **fields)
    matrix = table_of("/fit/ols", "csv", fields, "covariance_matrix")
    assert matrix[:, 1:].rows() == list(map(tuple, sent["covariance_matrix"]["values"]))


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-A1", "@SUM(A1)"])
def test_text_stays_text_in_a_spreadsheet(label):
    fields = {"data": {label: [1], "-3": [2]}}
    assert table_of("/columns", "parquet", fields)["name"].to_list() == [label, "-3"]
    assert table_of("/columns", "csv", fields)["name"].to_list() == [f"'{label}", "-3"]
    assert table_of("/columns", "xlsx", fields)["name"].to_list() == [label, "-3"]
    with zipfile.ZipFile(io.BytesIO(file_of("/columns", "xlsx", fields))) as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_text_too_long_for_a_sheet_is_not_cut():
    assert run("/columns", encode({"data": {"x" * 40_000: [1]}}), format="xlsx").refusal.code == "reply_too_large"


def test_an_unknown_table_lists_the_known():
    assert "coefficients" in run("/fit/ols", encode(examples.OLS), format="csv", table="terms").refusal.detail


def test_headers_name_the_file_and_the_warnings(server):
    body = {"data": {"y": [1, 2, 4, None], "x": [1, 2, 3, 4]}, "formula": "y ~ x"}
    response = server.client.post("/fit/ols?format=csv&table=summary", json=body)
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert response.headers["content-disposition"] == 'attachment; filename="summary.csv"'
    assert response.headers["steadfit-warnings"] == "rows_dropped"
    assert server.client.post("/fit/ols?table=summary", json=body).status_code == 422
