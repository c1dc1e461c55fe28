"""The contract as a Python caller uses it: build a request, post it, and parse the reply."""

import json

import numpy as np
import pytest
from pydantic import ValidationError

from steadfit import examples
from steadfit.errors import Refusal
from steadfit.limits import Limits
from steadfit.operations import OPERATIONS
from steadfit.run import run
from steadfit_schemas.ols import OlsRequest, OlsResponse
from steadfit_schemas.prediction import PredictRequest
from tests.support import call

EACH_OPERATION = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


@pytest.mark.parametrize(
    "data", [42, "y,x", [1, 2], {"y": 1}, {"y": [[1]]}, [{"y": {}}], {"y": [1, 2], "x": [1]}, {"y": [float("inf")]}]
)
def test_a_table_is_columns_or_records_of_plain_cells(data):
    with pytest.raises(ValidationError, match="data"):
        OlsRequest(data=data, formula="y ~ x")


@EACH_OPERATION
def test_a_request_is_built_posted_and_its_reply_parsed(server, operation):
    request = operation.request(**operation.example)
    reply = server.client.post(operation.path, content=request.model_dump_json())
    assert reply.status_code == 200, reply.text
    parsed = operation.response.model_validate_json(reply.content)
    assert json.loads(parsed.model_dump_json()) == reply.json()
    assert operation.response.model_validate_json(parsed.model_dump_json()) == parsed


@EACH_OPERATION
def test_run_answers_a_request_with_no_server(operation):
    response = run(operation.request(**operation.example)).response
    assert isinstance(response, operation.response)
    assert json.loads(response.model_dump_json()) == call(operation.path, **operation.example)


def test_records_arrays_and_nan_give_the_same_fit_as_columns():
    columns = {"y": [1.0, 3.0, None, 4.0, 8.0], "x": [1, 2, 3, 4, 5]}
    arrays = {"y": np.array(columns["y"], dtype=float), "x": np.arange(1, 6)}
    records = [{"y": y, "x": x} for y, x in zip(*arrays.values(), strict=True)]
    wanted = call("/fit/ols", data=columns, formula="y ~ x")
    for data in (arrays, records):
        request = OlsRequest(data=data, formula="y ~ x")
        assert call("/fit/ols", **json.loads(request.model_dump_json())) == wanted
        assert run(request).response.summary.model_dump() == wanted["summary"]


def test_a_subclass_with_tuples_is_a_request_too():
    class Rents(OlsRequest):
        formula: str = "y ~ x"

    assert run(Rents(data={"y": (1, 3, 5), "x": (1, 2, 3)})).response.coefficients[1].estimate == pytest.approx(2)
    assert "formula" in OlsRequest.model_json_schema(mode="serialization")["properties"]


def test_a_parsed_model_predicts():
    fit = OlsResponse.model_validate(call("/fit/ols", **examples.OLS, include=["model"]))
    request = PredictRequest(model=fit.model, new_data=examples.PREDICT["new_data"])
    assert call("/predict-interval", **json.loads(request.model_dump_json())) == call(
        "/predict-interval", **examples.PREDICT
    )


def test_run_takes_its_limits_as_an_argument():
    with pytest.raises(Refusal, match="design_too_large"):
        run(OlsRequest(**examples.OLS), Limits(max_design_columns=2))
