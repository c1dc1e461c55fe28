"""Errors as RFC 9457 problem responses."""

from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from steadfit.errors import Refusal, quote
from steadfit_schemas.common import Problem

CAUSES = {
    400: "The body cannot be read.",
    401: "The service has an API key, and the request lacks it.",
    408: "The body stopped arriving.",
    413: "The request is over a size limit.",
    415: "The body's encoding or format is not supported.",
    422: "The request cannot be answered as it stands; `detail` says how to mend it.",
    500: "A fault in Steadfit.",
    503: "No worker can take the job now. Try again after `Retry-After` seconds.",
    504: "The job passed its deadline, and was stopped.",
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": cause, "model": Problem} for status, cause in CAUSES.items()
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


def problem_of(refusal: Refusal) -> str:
    """The body of an error response."""
    status = refusal.status
    problem = Problem(
        title=HTTPStatus(status).phrase, status=status, code=refusal.code, detail=refusal.detail, field=refusal.field
    )
    return problem.model_dump_json(exclude_none=True)


async def handle_error(request: Request, error: Exception) -> Response:
    """Answers for refusals, and for the router's own errors: an unknown path or method."""
    if isinstance(error, HTTPException):
        detail = f"No route takes {quote(request.method)} at {quote(request.url.path)}. See /openapi.json."
        headers, error = error.headers, Refusal(HTTPStatus(error.status_code).name.lower(), detail, error.status_code)
    else:
        assert isinstance(error, Refusal)
        headers = HEADERS.get(error.status)
    request.scope["log"]["code"] = error.code
    return Response(problem_of(error), error.status, headers, "application/problem+json")
