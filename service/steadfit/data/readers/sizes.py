"""The size limits of a table, which each reader checks before it spends memory."""

import gzip
import io
import zlib

from steadfit.errors import Refusal
from steadfit.limits import Limits

GZIP_SIGNATURE = b"\x1f\x8b"
BLOCK_BYTES = 1 << 20
# Some formats spend no bytes on an empty cell. Up to this many cells, a table may be as empty as it likes.
FREE_CELLS = 10_000_000


def require_cells(field: str, n_cells: int, limits: Limits) -> None:
    """Refuse a table of too many cells."""
    if n_cells > (most := limits.max_table_cells):
        raise Refusal(
            "table_too_large",
            f"`{field}` has more than {most:,} cells, the server's limit. Send only the rows and columns in use.",
            413,
        )


def require_bytes(subject: str, n_bytes: int, limits: Limits) -> None:
    """Refuse something that unpacks to too many bytes."""
    if n_bytes > (most := limits.max_body_bytes):
        raise Refusal(
            "body_too_large",
            f"{subject} unpacks to more than {most:,} bytes, the server's limit. "
            "Send only the rows and columns in use.",
            413,
        )


def gunzip(subject: str, packed: bytes | memoryview, limits: Limits) -> bytes:
    """The unpacked bytes, unless they pass the limit on a body."""
    unpacked = io.BytesIO()
    # The trailer states a size. It may understate, so the bytes are counted too; in a cut file it is noise.
    stated = int.from_bytes(packed[-4:], "little")
    keep = stated <= limits.max_body_bytes
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
            while block := stream.read(BLOCK_BYTES):
                require_bytes(subject, stream.tell(), limits)
                unpacked.write(block if keep else b"")
            # Padding after the trailer can pass for a large size.
            return unpacked.getvalue() if keep else gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        raise Refusal("invalid_gzip", f"{subject} is not whole, valid gzip. Compress it again.", 400) from None


def is_gzip(data: memoryview) -> bool:
    """Whether it starts with gzip's signature."""
    return data[: len(GZIP_SIGNATURE)] == GZIP_SIGNATURE
