"""What surrounds every request: its id, log line and timing, and a courteous early refusal."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steadfit.api.metrics import Metrics

logger = logging.getLogger(__name__)

SAFE_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
QUIET_ROUTES = ("/health", "/ready", "/metrics")
LINGER_SECONDS = 5


@dataclass(frozen=True)
class Observed:
    """The middleware that gives each request an id, a log line and a timing."""

    app: ASGIApp
    metrics: Metrics
    routes: Collection[str]  # any other path is the caller's text, and stays out of logs and labels

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Label, time and log one request."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if SAFE_REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = path if path in self.routes else "other"
        # Inner layers add the `code` of a refusal.
        fields = scope["log"] = {"request_id": request_id, "route": route, "status": 500}

        async def send_labelled(message: Message) -> None:
            if message["type"] == "http.response.start":
                fields["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        start = time.perf_counter()
        try:
            return await self.app(scope, receive, send_labelled)
        finally:
            seconds = time.perf_counter() - start
            self.metrics.observe(route, fields["status"], seconds)
            level = logging.DEBUG if route in QUIET_ROUTES else logging.INFO
            logger.log(level, "request", extra={"fields": fields | {"seconds": round(seconds, 6)}})


@dataclass(frozen=True)
class Lingering:
    """Discards the rest of a refused body before closing. Else a client that is still sending sees a reset."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and hold back the end of a reply that comes before the end of its body."""
        unread = scope.get("method") == "POST"

        async def tracked_receive() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def patient_send(message: Message) -> None:
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while unread:
                            await tracked_receive()
                message = {"type": "http.response.body"}
            await send(message)

        await self.app(scope, tracked_receive, patient_send)
