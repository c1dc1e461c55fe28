"""Splits a multipart/form-data body into its parts, without copying them."""

import io
from dataclasses import dataclass

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from steadfit.errors import Refusal

BLOCK_BYTES = 1 << 18
MAX_PARTS = 20_000


@dataclass(frozen=True)
class Part:
    """One field or file of a form."""

    name: str
    filename: str | None
    content: memoryview


class Collector:
    """Finds the parts in a body, from the pieces that the parser reports of each block."""

    def __init__(self, body: memoryview) -> None:
        self.body, self.block, self.block_start = body, b"", 0
        self.parts: list[Part] = []
        self.headers = io.BytesIO()
        self.start: int | None = None
        self.held_back, self.length = b"", 0  # what looked like a boundary comes in a buffer of the parser's own
        self.finished = False

    def add_header_text(self, data: bytes, start: int, end: int) -> None:
        """Keep a piece of a header's name or value."""
        self.headers.write(data[start:end])

    def end_header(self) -> None:
        """End a header's name or value."""
        self.headers.write(b"\n")

    def add_content(self, data: bytes, start: int, end: int) -> None:
        """Note a piece of the current part."""
        if self.start is None and data is self.block:
            self.start = self.block_start + start - self.length
        elif self.start is None:
            self.held_back += data[start:end]
        self.length += end - start

    def end_part(self) -> None:
        """Close the current part, and start the next."""
        if len(self.parts) == MAX_PARTS:
            raise Refusal("too_many_parts", f"The form has over {MAX_PARTS:,} parts. Send a long list as JSON.", 413)
        wanted = b"content-disposition"
        headers = self.headers.getvalue().splitlines()
        disposition = next((line[len(wanted) :] for line in headers if line.lower().startswith(wanted)), b"")
        options = {key: value.decode(errors="replace") for key, value in parse_options_header(disposition)[1].items()}
        if b"name" not in options:
            raise _malformed("a part has no name")
        content = memoryview(self.held_back) if self.start is None else self.body[self.start :][: self.length]
        self.parts.append(Part(options[b"name"], options.get(b"filename"), content))
        self.headers, self.start, self.held_back, self.length = io.BytesIO(), None, b"", 0

    def finish(self) -> None:
        """Note that the closing boundary came."""
        self.finished = True


def split_parts(body: memoryview, content_type: str) -> list[Part]:
    """The parts of a form, in order."""
    collector = Collector(body)
    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise _malformed("its Content-Type gives no boundary")
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": collector.add_header_text,
                "on_header_value": collector.add_header_text,
                "on_header_end": collector.end_header,
                "on_part_data": collector.add_content,
                "on_part_end": collector.end_part,
                "on_end": collector.finish,
            },
        )
        # The parser takes only bytes, and a block at a time spares a second copy of the whole body.
        for at in range(0, len(body), BLOCK_BYTES):
            collector.block, collector.block_start = body[at : at + BLOCK_BYTES].tobytes(), at
            parser.write(collector.block)
    except (FormParserError, ValueError):
        raise _malformed("its parts are malformed") from None
    if not collector.finished:
        raise _malformed("it ends before its closing boundary")
    return collector.parts


def _malformed(cause: str) -> Refusal:
    remedy = "Let the client write both the body and its Content-Type, as `curl -F` does."
    return Refusal("invalid_form", f"The form cannot be read: {cause}. {remedy}", 400)
