import json

import pytest
from jsonschema import Draft202012Validator

from steadfit.api.app import create_app
from steadfit.settings import Settings
from tests.support import OPERATION_AT, ROOT

DOCUMENT = create_app(Settings()).openapi()


def validate(value, schema):
    Draft202012Validator(schema | {"components": DOCUMENT["components"]}).validate(value)


def test_the_committed_file_is_current():
    committed = json.loads((ROOT / "openapi.json").read_text())
    assert committed == DOCUMENT, "run: uv run steadfit openapi > openapi.json"


def test_the_service_serves_it(server):
    assert server.client.get("/openapi.json").json() == DOCUMENT


@pytest.mark.parametrize("path", OPERATION_AT)
def test_each_example_fits_its_schema_and_succeeds(server, path):
    operation = DOCUMENT["paths"][path]["post"]
    request = operation["requestBody"]["content"]["application/json"]
    validate(request["example"], request["schema"])
    response = server.client.post(path, json=request["example"])
    assert response.status_code == 200, response.text
    validate(response.json(), operation["responses"]["200"]["content"]["application/json"]["schema"])


def test_each_enum_has_a_name_and_only_one():
    schemas = DOCUMENT["components"]["schemas"].values()
    enums = [tuple(schema["enum"]) for schema in schemas if "enum" in schema]
    assert len(set(enums)) == len(enums) == json.dumps(DOCUMENT).count('"enum":')


@pytest.mark.parametrize("path", OPERATION_AT)
def test_each_operation_offers_formats_and_declares_only_json(path):
    operation = DOCUMENT["paths"][path]["post"]
    assert [parameter["name"] for parameter in operation["parameters"]] == ["format", "table"]
    assert list(operation["responses"]["200"]["content"]) == ["application/json"]


@pytest.mark.parametrize("name", DOCUMENT["components"]["schemas"])
def test_every_field_is_described_and_none_has_a_default(name):
    for field, schema in DOCUMENT["components"]["schemas"][name].get("properties", {}).items():
        target = DOCUMENT["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
        assert schema.get("description") or target.get("description"), field
        assert "default" not in schema, field
