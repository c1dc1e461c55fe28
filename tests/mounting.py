"""A caller's own app, for uvicorn, with Steadfit under two prefixes."""

from fastapi import FastAPI

from steadfit.api.app import create_app
from steadfit.settings import Settings

stats = create_app(Settings(workers=1))


async def behind_a_proxy(scope, receive, send):
    """As if a proxy had stripped the prefix, and said nothing of it."""
    await stats(scope | {"path": scope["path"].removeprefix(scope["root_path"]), "root_path": ""}, receive, send)


app = FastAPI()
app.mount("/stats", stats)
app.mount("/proxied", behind_a_proxy)
