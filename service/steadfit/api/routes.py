"""The routes: one for each operation, behind the API key, and the probes."""

import hmac

from fastapi import APIRouter, Request, Response, Security
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from steadfit.api.jobs import submit
from steadfit.api.openapi import STREAMING, body_of
from steadfit.api.problems import PROBLEMS
from steadfit.api.service import service_of
from steadfit.errors import Refusal
from steadfit.operations import OPERATIONS, Operation
from steadfit_schemas.common import Status


class ApiKey(HTTPBearer):
    """The security dependency: a bearer token, compared in constant time."""

    async def __call__(self, request: HTTPConnection) -> None:
        """Require the service's key, if it has one."""
        if (key := service_of(request).settings.api_key) is not None:
            offered = await super().__call__(request)
            token = offered.credentials.strip() if offered else ""
            if not hmac.compare_digest(token.encode("latin-1"), key.get_secret_value().encode()):
                raise Refusal("unauthorized", "Send the key as `Authorization: Bearer KEY`.", 401)


require_key = ApiKey(scheme_name="apiKey", description="If the service has one.", auto_error=False)
guarded = APIRouter(dependencies=[Security(require_key)], responses=PROBLEMS)
probes = APIRouter(tags=["service"], responses={200: {"description": Status.__doc__}})


def _add_route(operation: Operation) -> None:
    @guarded.post(
        operation.path,
        operation_id=operation.id,
        tags=[operation.tag],
        summary=operation.summary,
        description=f"{operation.request.__doc__}{STREAMING * operation.streams}",
        response_model=operation.response,
        response_description=str(operation.response.__doc__),
        openapi_extra=body_of(operation),
    )
    async def endpoint(request: Request) -> Response:
        # With no body parameter FastAPI parses nothing. The worker validates the body with `operation.request`.
        return await submit(request, operation)


for declared in OPERATIONS.values():
    _add_route(declared)


@guarded.get("/metrics", include_in_schema=False)
async def _metrics(request: Request) -> Response:
    return service_of(request).metrics.response()


@probes.get("/health", operation_id="health", summary="Say that the process is alive")
async def _health() -> Status:
    return Status(status="ok")


@probes.get("/ready", operation_id="ready", summary="Say that workers can take a job", responses={503: PROBLEMS[503]})
async def _ready(request: Request) -> Status:
    if not service_of(request).workers.running:
        raise Refusal("not_ready", "No worker is running yet.", 503)
    return Status(status="ok")
