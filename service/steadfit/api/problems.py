"""Errors as RFC 9457 problem responses."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from steadfit.errors import Refusal, quote
from steadfit_schemas.common import Problem

PROBLEM_JSON = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem_of(refusal: Refusal) -> Problem:
    status = refusal.status
    return Problem(title=HTTPStatus(status).phrase, status=status, code=refusal.code, detail=refusal.detail)


def problem_response(refusal: Refusal) -> Response:
    body = problem_of(refusal).model_dump_json()
    return Response(body, refusal.status, HEADERS.get(refusal.status), PROBLEM_JSON)


async def handle_error(request: Request, error: Exception) -> Response:
    """Answers for refusals, and for the router's own errors: an unknown path or method."""
    if isinstance(error, Refusal):
        return problem_response(error)
    assert isinstance(error, HTTPException)
    code = HTTPStatus(error.status_code).name.lower()
    detail = f"No route takes {quote(request.method)} at {quote(request.url.path)}. See /openapi.json."
    response = problem_response(Refusal(code, detail, error.status_code))
    response.headers.update(error.headers or {})
    return response
