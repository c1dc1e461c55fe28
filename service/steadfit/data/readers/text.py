"""Text in any of the accepted encodings, as UTF-8."""

import math
import unicodedata

from charset_normalizer import from_bytes

from steadfit.errors import Refusal

# Strictest first: nearly any bytes are valid Windows-1252, and a short file is too little for statistics.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def as_utf8(field: str, data: bytes) -> bytes:
    """Accents are composed, since macOS may write them apart, and a level must have one spelling."""
    if not data.isascii():
        readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        reading = min(readings, key=lambda match: ENCODINGS.index(match.encoding), default=None)
        if reading is None:
            raise _not_text(field)
        data = unicodedata.normalize("NFC", str(reading)).removeprefix("\ufeff").encode()
    if b"\0" in data:
        raise _not_text(field)
    return data


def _not_text(field: str) -> Refusal:
    return Refusal(
        "unreadable_file",
        f"`{field}` is not Parquet, Arrow or xlsx, nor text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
        "Save it as CSV in UTF-8.",
        400,
    )
