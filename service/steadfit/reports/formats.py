"""The formats of a response, with their HTTP headers. The server imports this, so it loads no numerics."""

from typing import Literal

Format = Literal["json", "text", "html"]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
)
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
HEADERS: dict[Format, list[tuple[bytes, bytes]]] = {
    "json": [(b"content-type", b"application/json")],
    "text": [(b"content-type", b"text/plain; charset=utf-8"), NO_SNIFFING],
    "html": [
        (b"content-type", b"text/html; charset=utf-8"),
        (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
        NO_SNIFFING,
    ],
}
