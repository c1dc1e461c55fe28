"""What a browser sees: the page at `/`, Swagger UI at `/docs`, and their assets. None needs the internet."""

from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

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


router = APIRouter(include_in_schema=False)


@router.get("/")
async def _page() -> HTMLResponse:
    return HTMLResponse((STATIC / "index.html").read_bytes(), headers=HEADERS)


@router.get("/docs")
async def _docs() -> HTMLResponse:
    return HTMLResponse((STATIC / "docs.html").read_bytes(), headers=HEADERS)


def mount_assets(app: FastAPI) -> None:
    """Serve the scripts and styles. The pages link to them by relative paths, so any prefix works."""
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=STATIC))
