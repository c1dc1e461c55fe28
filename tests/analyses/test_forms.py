"""Requests sent as forms, or compressed."""

import gzip
import io

import polars as pl
import pytest

from steadfit.limits import Limits
from steadfit.operations import OPERATIONS
from tests.files import form, reply, send, upload
from tests.support import call, encode, run

COLUMNS = {"y": [2, 3, 5, 4, 7, 9], "x": [1, 2, 3, 4, 5, 6], "2020": [1, 2, 1, 2, 1, 3]}
DATA = ("data", ("data.csv", pl.DataFrame(COLUMNS).write_csv()))
FORMULA = ("formula", "y ~ x")
BODY = encode({"data": COLUMNS, "formula": "y ~ x"})


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ipc])
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_every_route_answers_a_form_as_it_does_json(operation, write):
    parts = []
    for name, value in operation.example.items():
        if name in operation.request.table_fields():
            write(pl.DataFrame(value, strict=False), file := io.BytesIO())
            parts.append((name, ("table", file.getvalue())))
        else:
            parts.append((name, value if isinstance(value, str) else encode(value).decode()))
    assert reply(send(operation.path, *parts)) == call(operation.path, **operation.example)


def test_text_parts_take_their_fields_types():
    lists = [("hypotheses", "x = 1"), ("hypotheses", "x = 2"), ("include", '["model"]')]
    blanks = [("cluster", ""), ("compare", "")]
    fit = send("/fit/ols", DATA, FORMULA, ("weights", "2020"), ("level", "0.9"), ("anova_type", "2"), *lists, *blanks)
    options = {"weights": "2020", "level": 0.9, "anova_type": 2, "hypotheses": ["x = 1", "x = 2"], "include": ["model"]}
    assert reply(fit) == call("/fit/ols", data=COLUMNS, formula="y ~ x", **options)


def test_a_model_comes_from_a_file():
    model = call("/fit/ols", data=COLUMNS, formula="y ~ x", include=["model"])["model"]
    sent = send("/predict-interval", ("model", ("m.json", encode(model))), ("new_data", ("n.csv", "x\n7\n")))
    assert reply(sent)["predictions"]["fitted"] == pytest.approx([9.6])


def test_labels_match_across_files():
    sample = ("sample", ("s.csv", "k,x,y\n1.1,1,2\n1.10,2,5\n3,3,5\n"))
    population = ("population", ("p.csv", "k;x\n3;3\n1.10;2\n1.1;1\n4;6\n"))
    total = reply(send("/robust-total", sample, population, FORMULA, ("id", "k")))
    assert total["units"]["id"] == ["1.1", "1.10", "3"]
    assert total["blup"]["estimate"] == pytest.approx(22)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([("data", "cars.csv"), FORMULA], "data=@"),
        ([DATA, DATA, FORMULA], "2 parts named `data`"),
        ([DATA, FORMULA, FORMULA], "2 parts named `formula`"),
        ([DATA, FORMULA, ("levle", "")], "Did you mean `level`"),
        ([DATA, FORMULA, ("level", "high")], "'high'"),
        ([DATA, FORMULA, ("include", "[model")], "`include` is not valid JSON"),
        ([("data", ("empty.csv", "")), FORMULA], "is empty"),
        ([("data", ""), FORMULA], "`data` is required"),
    ],
)
def test_slips_are_named(parts, words):
    assert words in send("/fit/ols", *parts).refusal.detail


def test_malformed_forms():
    body, content_type = form(DATA, FORMULA)
    for sent, declared in [(body[:-20], content_type), (body, "multipart/form-data"), (BODY, content_type)]:
        assert run("/fit/ols", sent, content_type=declared).refusal.code == "invalid_form"


@pytest.mark.parametrize(("body", "content_type"), [(BODY, ""), form(DATA, FORMULA)], ids=["json", "form"])
def test_gzip_bodies(body, content_type):
    fit = run("/fit/ols", gzip.compress(body), content_type=content_type, content_encoding="gzip")
    assert reply(fit) == reply(run("/fit/ols", BODY))


@pytest.mark.parametrize(
    ("body", "encoding", "status", "code"),
    [
        (BODY, "br", 415, "unsupported_encoding"),
        (BODY, "gzip", 400, "invalid_gzip"),
        (gzip.compress(b" " * 5000 + BODY), "gzip", 413, "body_too_large"),
        (gzip.compress(b" " * 5000) + gzip.compress(BODY), "gzip", 413, "body_too_large"),
        (b"y,x\n1,2\n", "", 415, "unsupported_media_type"),
        (BODY, "", 413, "table_too_large"),
    ],
    ids=["brotli", "not gzip", "large", "two members", "bare csv", "cells"],
)
def test_refused_bodies(body, encoding, status, code):
    refusal = run("/fit/ols", body, Limits(max_body_bytes=1000, max_table_cells=17), content_encoding=encoding).refusal
    assert (refusal.status, refusal.code) == (status, code)


CODES = b"nace,x,y\n1.1,9,10\n1.1,11,13\n1.10,8,9\n1.10,12,12\n1.2,9,20\n1.2,11,23\n"


def test_domains_keep_their_units_where_a_factor_takes_their_codes_for_one_number():
    totals = b"nace,N,x\n1.1,10,100\n1.10,20,200\n1.2,10,100\n"
    request = {"formula": "y ~ 0 + x:C(nace)", "domain": "nace", "count": "N"}
    domains = reply(upload("/robust-total", sample=CODES, population_totals=totals, **request))["domains"]
    assert {each["domain"]: each["population_size"] for each in domains} == {"1.1": 10, "1.10": 20, "1.2": 10}


@pytest.mark.parametrize("crossing", ["nace:x", "`nace`:`x`", "`nace`"])
def test_codes_stay_apart_in_a_crossing_with_backticks(crossing):
    found = reply(upload("/survey-estimate", sample=CODES, variables="y", weights="x", domains=crossing))
    assert {each["domain"].get("nace") for each in found["estimates"]} == {None, "1.1", "1.10", "1.2"}


def test_a_quoted_level_that_a_numeric_column_lacks_is_refused():
    refusal = upload("/fit/ols", data=CODES, formula='y ~ I(nace %in% c("1.10", "1.2"))').refusal
    assert (refusal.code, "'1.10'" in refusal.detail) == ("unknown_level", True)
