"""The application: its routes, and the workers that live as long as it does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from steadfit.api.admission import Admission
from steadfit.api.metrics import Metrics
from steadfit.api.middleware import Keyed, Lingering, Observed
from steadfit.api.openapi import openapi_document
from steadfit.api.operations import Endpoint
from steadfit.api.pages import asset_routes, page_routes
from steadfit.api.problems import handle_error
from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.interface import Workers
from steadfit.workers.pool import ProcessPool
from steadfit_schemas.operations import OPERATIONS


def create_app(settings: Settings) -> ASGIApp:
    workers = _workers(settings)
    admission = Admission(settings, workers)
    metrics = Metrics(admission)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        serving = asyncio.create_task(workers.serve())
        yield
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        if not workers.running:
            raise Refusal("not_ready", "No worker is running yet.", 503)
        return await health(request)

    @cache
    def document() -> bytes:
        return orjson.dumps(openapi_document())

    async def openapi(request: Request) -> Response:
        return Response(document(), media_type="application/json")

    guarded = [
        Route(operation.path, Endpoint(operation, admission), methods=["POST"]) for operation in OPERATIONS.values()
    ]
    guarded.append(Route("/metrics", metrics.respond))
    routes = [
        *guarded,
        Route("/health", health),
        Route("/ready", ready),
        Route("/openapi.json", openapi),
        *page_routes(),
    ]
    app: ASGIApp = Starlette(
        routes=[*routes, *asset_routes()],
        lifespan=lifespan,
        exception_handlers={Refusal: handle_error, HTTPException: handle_error},
    )
    if settings.api_key is not None:
        app = Keyed(app, settings.api_key.get_secret_value().encode(), {route.path for route in guarded})
    return Lingering(Observed(app, metrics, {route.path for route in routes}))


def _workers(settings: Settings) -> Workers:
    if settings.dask_scheduler is None:
        return ProcessPool(settings.workers)
    from steadfit.workers.cluster import DaskWorkers  # needs the optional extra `dask`

    return DaskWorkers(settings.dask_scheduler)
