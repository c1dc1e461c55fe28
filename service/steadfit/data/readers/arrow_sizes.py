"""What an Arrow IPC file will unpack to. No library tells that before unpacking, so this reads the metadata."""

from collections.abc import Iterator
from dataclasses import dataclass
from struct import iter_unpack, unpack_from

import pyarrow as pa

FILE_SIGNATURE = b"ARROW1"
# The positions of fields in the tables of Arrow's File.fbs and Message.fbs.
FOOTER_DICTIONARIES, FOOTER_BATCHES = 2, 3
MESSAGE_HEADER = 2
DICTIONARY_BATCH = 1
BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION = 1, 2, 3


@dataclass(frozen=True)
class FlatTable:
    """A table in a FlatBuffer."""

    data: bytes
    at: int

    def has(self, field: int) -> bool:
        """Whether the field with this number is present."""
        return self._offset(field) > 0

    def table(self, field: int) -> "FlatTable":
        """The table that a field points to."""
        return FlatTable(self.data, _follow(self.data, self.at + self._offset(field)))

    def structs(self, field: int, layout: str, size: int) -> Iterator[tuple[int, ...]]:
        """The items of a field that is a vector of fixed-size structs."""
        if self.has(field):
            start = self.table(field).at + 4
            (count,) = unpack_from("<I", self.data, start - 4)
            yield from iter_unpack(layout, self.data[start : start + count * size])

    def _offset(self, field: int) -> int:
        offsets = self.at - unpack_from("<i", self.data, self.at)[0]
        entry = 4 + 2 * field
        present = entry < unpack_from("<H", self.data, offsets)[0]
        return int(unpack_from("<H", self.data, offsets + entry)[0]) if present else 0


def unpacked_size(data: bytes) -> tuple[int, int]:
    """The cells, nested ones included, and the bytes."""
    n_cells = n_bytes = 0
    for message in _messages(data):
        if message.type == "schema":
            continue
        batch = _root(message.metadata.to_pybytes()).table(MESSAGE_HEADER)
        if message.type == "dictionary":
            batch = batch.table(DICTIONARY_BATCH)
        else:
            n_cells += sum(length for (length,) in batch.structs(BATCH_NODES, "<Q8x", 16))
        compressed = batch.has(BATCH_COMPRESSION)
        for offset, length in batch.structs(BATCH_BUFFERS, "<QQ", 16):
            # A compressed buffer starts with its full length.
            n_bytes += max(length, unpack_from("<q", message.body, offset)[0] if compressed and length else 0)
    return n_cells, n_bytes


def _messages(data: bytes) -> Iterator[pa.Message]:
    buffer = pa.py_buffer(data)
    if not data.startswith(FILE_SIGNATURE):
        yield from pa.ipc.MessageReader.open_stream(buffer)
        return
    end = len(data) - len(FILE_SIGNATURE) - 4
    footer = _root(data[end - unpack_from("<I", data, end)[0] : end])
    for field in (FOOTER_DICTIONARIES, FOOTER_BATCHES):
        for (offset,) in footer.structs(field, "<Q16x", 24):
            yield pa.ipc.read_message(buffer.slice(offset))


def _root(data: bytes) -> FlatTable:
    return FlatTable(data, _follow(data, 0))


def _follow(data: bytes, at: int) -> int:
    return at + int(unpack_from("<I", data, at)[0])
