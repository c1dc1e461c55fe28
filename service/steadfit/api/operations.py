"""The route of an operation: take the body's bytes, hand them to a worker, return its bytes."""

import asyncio
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.interface import Task, Workers
from steadfit_schemas.operations import Operation


@dataclass(frozen=True)
class Endpoint:
    operation: Operation
    settings: Settings
    workers: Workers

    async def respond(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                body = await self._read_body(request)
                outcome = await self.workers.run(Task(self.operation.id, self.settings.job_limits()), body)
        except TimeoutError:
            detail = f"The job passed its deadline of {self.settings.timeout_seconds:g} s and was stopped. Send less."
            raise Refusal("deadline_exceeded", detail, 504) from None
        except ClientDisconnect:
            raise Refusal("incomplete_body", "The connection closed before the body ended.", 400) from None
        if outcome.refusal is not None:
            raise outcome.refusal
        return Response(outcome.payload, media_type="application/json")

    async def _read_body(self, request: Request) -> list[bytes]:
        limit, declared = self.settings.max_body_bytes, int(request.headers.get("content-length", 0))
        chunks, size = [], 0
        if declared <= limit:
            async for chunk in request.stream():
                chunks.append(chunk)
                size += len(chunk)
                if size > limit:
                    break
        if max(size, declared) > limit:
            raise Refusal("body_too_large", f"The body is over the limit of {limit} bytes.", 413)
        return chunks
