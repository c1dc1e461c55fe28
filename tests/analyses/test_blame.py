"""A problem names the field at fault."""

import pytest

from steadfit import examples
from steadfit.operations import OPERATIONS
from tests.support import OPERATION_AT, refused

NO_STAFF = {"region": examples.FIRM_TOTALS["region"], "firms": examples.FIRM_TOTALS["firms"]}


@pytest.mark.parametrize(
    ("path", "changes", "field"),
    [
        ("/fit/ols", {"formula": "rent ~ area^2"}, "formula"),
        ("/fit/ols", {"formula": None}, "formula"),
        ("/fit/ols", {"formula": "rent ~ log(floor)"}, "data"),
        ("/fit/ols", {"formula": "rent ~ poly(floor, 9)"}, "formula"),
        ("/fit/ols", {"data": {"rent": [1, 2], "area": [1]}}, "data"),
        ("/fit/ols", {"reduced_formula": "rent ~ floor"}, "reduced_formula"),
        ("/fit/ols", {"hypotheses": ["aera = 1"]}, "hypotheses"),
        ("/fit/ols", {"compare": "area"}, "compare"),
        ("/fit/ols", {"weights": "district"}, "weights"),
        ("/fit/ols", {"cluster": "district"}, "cluster"),
        ("/fit/ols", {"include": ["modle"]}, "include"),
        ("/fit/ols", {"sise": 1}, None),
        ("/fit/many", {"by": ["district", "town"]}, "by"),
        ("/select", {"keep": ["rooms"]}, "keep"),
        ("/predict-interval", {"new_data": {"area": [45]}}, "new_data"),
        ("/predict-interval", {"new_data": {"area": [45], "district": ["east"]}}, "new_data"),
        ("/predict-interval", {"id": "flat"}, "id"),
        ("/robust-total", {"variance": "region"}, "variance"),
        ("/robust-total", {"formula": "log(turnover) ~ staff"}, "formula"),
        ("/robust-total", {"population_totals": NO_STAFF}, "population_totals"),
        ("/robust-total", {"count": "frims"}, "count"),
        ("/survey-estimate", {"domains": ["region:size"]}, "domains"),
        ("/survey-estimate", {"derived": ["turnover / wages"]}, "derived"),
        ("/survey-estimate", {"calibration": {"totals": {"wages": 1}}}, "calibration"),
        ("/simulate", {"sample_size": 500}, "sample_size"),
    ],
)
def test_a_refusal_names_its_field(path, changes, field):
    example = OPERATIONS[OPERATION_AT[path]].example
    assert refused(path, **example | changes).field == field


@pytest.mark.parametrize(
    ("size", "detail"),
    [
        (0, "In 'sample_size': input should be greater than 0, not '0'."),
        ({"a": 0}, "In 'sample_size.a': input should be greater than 0, not '0'."),
        ({"a": "x"}, "In 'sample_size.a': input should be a valid integer, not 'x'."),
        ("x", "In 'sample_size': input should be a valid integer, or a valid dictionary, not 'x'."),
    ],
)
def test_a_field_of_several_types_gets_one_plain_message(size, detail):
    assert refused("/simulate", **examples.SIMULATE | {"sample_size": size}).detail == detail


def test_the_field_reaches_the_caller(server):
    assert server.client.post("/fit/ols", json=examples.OLS | {"weights": "w"}).json()["field"] == "weights"
    assert "field" not in server.client.get("/nowhere").json()
