"""`steadfit run`: one request, from files to standard output."""

import sys
from pathlib import Path

import numpy as np

from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.operations import Operation
from steadfit.reports.formats import FILE_TYPES, Format, require_file
from steadfit.reports.render import render
from steadfit.run import run
from steadfit.wire.decoding import read_fields
from steadfit.wire.forms import read_form
from steadfit.wire.multipart import Part
from steadfit.wire.validation import validate


@np.errstate(all="ignore")
def run_offline(
    operation: Operation, limits: Limits, body: str | None, fields: list[str], format: Format, table: str | None
) -> int:
    """Print the reply and return 0; or print the problem on standard error and return 1."""
    try:
        require_file(format, table)
        given = {} if body is None else read_fields(operation.request, memoryview(_read(body)), limits)
        request = validate(operation.request, read_form(operation.request, list(map(_part, fields)), limits, given))
        result = run(request, limits, _show_progress)
        reply = render(request, format, table, result)
    except Refusal as refusal:
        print(f"steadfit: {refusal.code}: {refusal.detail}", file=sys.stderr)
        return 1
    for notice in result.response.warnings if format in FILE_TYPES else ():
        print(f"steadfit: warning {notice.code}: {notice.message}", file=sys.stderr)
    sys.stdout.buffer.write(reply + b"\n" if format == "json" else reply)
    return 0


def _part(field: str) -> Part:
    name, equals, value = field.partition("=")
    if not equals:
        raise Refusal("invalid_request", f"Write the field {quote(field)} as NAME=VALUE, or NAME=@FILE.")
    if value.startswith("@"):
        return Part(name, value[1:], memoryview(_read(value[1:])))
    return Part(name, None, memoryview(value.encode(errors="surrogateescape")))


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).expanduser().read_bytes()
    except OSError as error:
        raise Refusal("unreadable_file", f"{quote(name)} cannot be read: {error.strerror}.", 400) from None


def _show_progress(done: int, total: int) -> None:
    """A terminal gets one line that is rewritten, and a log a line for each tenth."""
    if sys.stderr.isatty():
        print(f"\r{done / total:.0%}" if done < total else "\r    \r", end="", file=sys.stderr, flush=True)
    elif total > 1 and 10 * done // total > 10 * (done - 1) // total:
        print(f"{done / total:.0%} done", file=sys.stderr, flush=True)
