"""What the studies share: a call to a running service, and a Markdown table."""

import json
import sys
import urllib.request
from collections.abc import Iterable, Sequence
from typing import Any

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"


def post(path: str, **fields: Any) -> Any:
    body = json.dumps(fields, default=lambda array: array.tolist()).encode()
    with urllib.request.urlopen(urllib.request.Request(URL + path, body)) as reply:
        return json.load(reply)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
