"""A client made by openapi-python-client, against a live server."""

import io
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest

from steadfit.examples import FLATS, OLS, PREDICT
from steadfit.operations import OPERATIONS
from tests.support import ROOT

SHOWN = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / "clients.md").read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("python"), Path(sys.executable).parent
    command = [tools / "openapi-python-client", "generate", "--path", ROOT / "openapi.json", "--fail-on-warning"]
    command += ["--meta", "none", "--output-path", folder / "steadfit_client"]
    subprocess.run(command, env=os.environ | {"PATH": str(tools)}, check=True)  # it looks for ruff on PATH
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield import_module("steadfit_client")


@pytest.fixture(scope="module")
def models(package):
    return import_module("steadfit_client.models")


@pytest.fixture(scope="module")
def client(package, server):
    with package.Client(server.url, raise_on_unexpected_status=True, httpx_args={"trust_env": False}) as opened:
        yield opened


@pytest.mark.parametrize("code", SHOWN, ids=range(len(SHOWN)))
def test_the_manuals_python_runs(package, server, code):
    environment = os.environ | {"PYTHONPATH": str(Path(package.__file__).parent.parent), "no_proxy": "*"}
    command = [sys.executable, "-c", code.replace("http://localhost:8000", server.url)]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert re.search(r"\d\.\d", result.stdout), result.stderr


def endpoint(name):
    tag = OPERATIONS[name].tag if name in OPERATIONS else "service"
    return import_module(f"steadfit_client.api.{tag}.{name}")


def csv(table):
    return pl.DataFrame(table).write_csv().encode()


def upload(table):
    return import_module("steadfit_client.types").File(io.BytesIO(csv(table)), "table.csv")


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_each_operation_takes_json_and_files(server, client, models, operation):
    expected = server.client.post(operation.path, json=operation.example).json()
    request = getattr(models, operation.request.__name__).from_dict(operation.example)
    files = {name: csv(table) for name, table in operation.example.items() if name in operation.request.table_fields()}
    form = getattr(models, operation.request.__name__.replace("Request", "Form")).from_dict(operation.example | files)
    for body in (request, form):
        reply = endpoint(operation.id).sync(client=client, body=body)
        assert isinstance(reply, getattr(models, operation.response.__name__)), reply
        assert reply.to_dict() == expected


@pytest.mark.parametrize("name", ["health", "ready"])
def test_probes(client, name):
    assert endpoint(name).sync(client=client).status == "ok"


def test_a_model_goes_back_as_it_came(server, client, models):
    request = models.OlsRequest(models.Columns.from_dict(FLATS), OLS["formula"], include=[models.OlsInclude.MODEL])
    model = endpoint("fit_ols").sync(client=client, body=request).model
    expected = server.client.post("/predict-interval", json=PREDICT).json()["predictions"]["fitted"]
    rows = PREDICT["new_data"]
    for body in (
        models.PredictRequest(model=model, new_data=[models.Row.from_dict(row) for row in rows]),
        models.PredictForm(model=model, new_data=upload(rows)),
    ):
        assert endpoint("predict_interval").sync(client=client, body=body).predictions.fitted == pytest.approx(expected)


def test_a_form_carries_booleans_lists_and_mappings(client, models):
    form = models.GlmForm(upload(FLATS), "rent ~ area", family=models.Family.GAMMA, robust=False)
    assert endpoint("fit_glm").sync(client=client, body=form).family is models.Family.GAMMA
    form = models.SimulateForm(
        population=upload(FLATS),
        formula="rent ~ area",
        strata="district",
        sample_size=models.StratumSizes.from_dict({"old": 4, "new": 3}),
        methods=[models.SimulatedMethod.MINMAX, models.SimulatedMethod.CHAMBERS],
        replicates=5,
        seed=1,
    )
    reply = endpoint("simulate").sync(client=client, body=form)
    assert {result.method for result in reply.results} == {"blup", "minmax", "chambers"}


def test_an_error_is_a_problem(client, models):
    problem = endpoint("fit_ols").sync(client=client, body=models.OlsForm(upload(FLATS), "rent ~ aera"))
    assert isinstance(problem, models.Problem)
    assert (problem.status, problem.code) == (422, "unknown_column")
