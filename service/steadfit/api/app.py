"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import metadata
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException

from steadfit.api import pages, routes
from steadfit.api.middleware import Lingering, Observed
from steadfit.api.openapi import for_client_generators
from steadfit.api.problems import handle_error
from steadfit.api.service import Service
from steadfit.errors import Refusal
from steadfit.settings import Settings


class _Steadfit(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            self.openapi_schema = for_client_generators(super().openapi())
        return self.openapi_schema


def create_app(settings: Settings) -> FastAPI:
    """The service, to be served or mounted in another app. Its workers start with it, or with its first request."""
    service, package = Service(settings), metadata("steadfit")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        await service.stop()

    app = _Steadfit(
        title="Steadfit",
        description=package["Summary"],
        version=package["Version"],
        license_info={"name": "MIT", "identifier": "MIT"},
        docs_url=None,  # FastAPI's pages load scripts from a CDN
        redoc_url=None,
        separate_input_output_schemas=False,
        lifespan=lifespan,
        exception_handlers={Refusal: handle_error, HTTPException: handle_error},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it would record paths, queries and messages
    )
    app.state.service = service
    for router in (routers := (routes.guarded, routes.probes, pages.router)):
        app.include_router(router)
    pages.mount_assets(app)
    paths = {getattr(route, "path", "") for router in routers for route in router.routes} | {"/openapi.json"}
    app.add_middleware(Observed, service.metrics, paths)
    app.add_middleware(Lingering)
    return app
