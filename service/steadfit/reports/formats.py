"""The formats of a response, with their HTTP headers. The server imports this, so it loads no numerics."""

from typing import Literal

from steadfit.errors import Refusal

Format = Literal["json", "text", "html", "csv", "parquet", "xlsx"]
FILE_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
)
NO_SNIFFING = {"x-content-type-options": "nosniff"}
HEADERS: dict[Format, dict[str, str]] = {
    "json": {"content-type": "application/json"},
    "text": {"content-type": "text/plain; charset=utf-8"} | NO_SNIFFING,
    "html": {"content-type": "text/html; charset=utf-8", "content-security-policy": CONTENT_SECURITY_POLICY}
    | NO_SNIFFING,
    **{format: {"content-type": kind} | NO_SNIFFING for format, kind in FILE_TYPES.items()},
}


def require_file(format: Format, table: str | None) -> None:
    """Refuse a `table` that the format would ignore."""
    if table is not None and format not in FILE_TYPES:
        raise Refusal("invalid_request", f"`table` applies only to the formats {', '.join(FILE_TYPES)}. Remove it.")
