"""The application: its routes, and the workers that live as long as it does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from steadfit.api.openapi import openapi_document
from steadfit.api.operations import Endpoint
from steadfit.api.problems import handle_error
from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.pool import ProcessPool
from steadfit_schemas.operations import OPERATIONS


def create_app(settings: Settings) -> FastAPI:
    workers = ProcessPool(settings.workers)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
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

    app = FastAPI(
        title="Steadfit",
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={Refusal: handle_error, HTTPException: handle_error},
    )
    app.openapi = cache(openapi_document)  # type: ignore[method-assign]
    # Plain routes: FastAPI's own would parse and validate bodies on the event loop.
    for operation in OPERATIONS.values():
        app.routes.append(Route(operation.path, Endpoint(operation, settings, workers), methods=["POST"]))
    app.add_route("/health", health, ["GET"])
    app.add_route("/ready", ready, ["GET"])
    return app
