"""The formats of a response, with their HTTP headers. The server imports this, so it loads no numerics."""

from typing import Literal

Format = Literal["json", "text", "html"]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
)
NO_SNIFFING = {"x-content-type-options": "nosniff"}
HEADERS: dict[Format, dict[str, str]] = {
    "json": {"content-type": "application/json"},
    "text": {"content-type": "text/plain; charset=utf-8"} | NO_SNIFFING,
    "html": {"content-type": "text/html; charset=utf-8", "content-security-policy": CONTENT_SECURITY_POLICY}
    | NO_SNIFFING,
}
