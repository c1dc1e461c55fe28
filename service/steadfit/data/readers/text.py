"""Text in any of the accepted encodings, as UTF-8."""

import math
import unicodedata

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

from steadfit.errors import Refusal, quote

# Strictest first: nearly any bytes are valid Windows-1252, and a short file is too little for statistics.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def as_utf8(field: str, data: bytes, encoding: str | None = None) -> bytes:
    """Accents are composed, since macOS may write them apart, and a level must have one spelling."""
    if encoding is not None or not data.isascii():
        text = _guessed(field, data) if encoding is None else _decoded(field, data, encoding)
        data = unicodedata.normalize("NFC", text).removeprefix("\ufeff").encode()
    if b"\0" in data:
        raise _not_text(field)
    return data


def _guessed(field: str, data: bytes) -> str:
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not readings:
        raise _not_text(field)
    return str(min(readings, key=lambda match: ENCODINGS.index(match.encoding)))


def _decoded(field: str, data: bytes, encoding: str) -> str:
    try:
        return data.decode(iana_name(encoding.replace("-sig", "")))  # which keeps out Python's own codecs
    except (LookupError, ValueError):
        raise Refusal(
            "unreadable_file", f"`{field}` is not text in an encoding named {quote(encoding)}.", 400
        ) from None


def _not_text(field: str) -> Refusal:
    return Refusal(
        "unreadable_file",
        f"`{field}` is in no known format, nor text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
        f"Save it as CSV in UTF-8, or give `read.{field}.encoding`.",
        400,
    )
