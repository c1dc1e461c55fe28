"""The app inside a caller's own, which sends it no lifespan events."""

from fastapi import FastAPI

from steadfit import examples
from steadfit.api.app import create_app
from steadfit.settings import Settings
from tests.support import call


def test_the_app_is_a_fastapi_app():
    assert isinstance(create_app(Settings()), FastAPI)


def test_operations_work_under_the_prefix_and_are_counted_by_route(mounted):
    assert mounted.client.post("/stats/fit/ols", json=examples.OLS).json() == call("/fit/ols", **examples.OLS)
    assert 'route="/fit/ols",status="200"' in mounted.client.get("/stats/metrics").text


def test_errors_are_problems_under_the_prefix(mounted):
    assert mounted.client.get("/stats/nowhere").json()["code"] == "not_found"


def test_the_document_names_the_prefix(mounted):
    assert mounted.client.get("/stats/openapi.json").json()["servers"] == [{"url": "/stats"}]
