"""What a browser sees: the page at `/`, Swagger UI at `/docs`, and their assets. None needs the internet."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

STATIC = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "connect-src 'self'",
    # A report's frame inherits this policy, and a report carries its own styles and plots.
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
HEADERS = {"Content-Security-Policy": "; ".join(POLICY), "X-Content-Type-Options": "nosniff"}


def page_routes() -> list[Route]:
    return [_page("/", "index.html"), _page("/docs", "docs.html")]


def asset_routes() -> list[Mount]:
    return [
        Mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")])),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]


def _page(path: str, file_name: str) -> Route:
    html = (STATIC / file_name).read_bytes()

    async def respond(request: Request) -> Response:
        return HTMLResponse(html, headers=HEADERS)

    return Route(path, respond)
