"""A running R process, so that a call is timed without R's start-up or the loading of its data."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from benchmarks.data import Columns
from steadfit.workers.pool import ONE_THREAD

# One line of code in, one line of JSON out. Whatever the code prints is kept out of the answers.
SERVE = """
requests <- file("stdin", "r"); sink(stderr()); answers <- file("/dev/stdout", "w", raw = TRUE)
while (length(line <- readLines(requests, 1))) {
  answer <- tryCatch(list(value = eval(parse(text = line), new.env())), error = function(e) list(error = e$message))
  writeLines(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = I(17), null = "null"), answers); flush(answers)
}
"""


@dataclass(frozen=True)
class R:
    requests: IO[str]
    answers: IO[str]

    def value(self, code: str) -> Any:
        """The value of some code, by way of JSON."""
        print(f"eval(parse(text = {json.dumps(code)}))", file=self.requests, flush=True)
        answer = json.loads(self.answers.readline() or '{"error": "the process ended"}')
        if "error" in answer:
            raise RuntimeError(f"R failed on {code}: {answer['error']}")
        return answer["value"]

    def run(self, code: str) -> None:
        """Run code for its effects, or to time it from outside: nothing is encoded. Assign with `<<-` to keep."""
        self.value(f"{code}; NULL")

    def load(self, name: str, table: Columns) -> None:
        """Make a data frame, with text as factors."""
        self.run(f"{name} <<- list()")
        with TemporaryDirectory() as folder:
            path = Path(folder, "column")
            for key, column in table.items():
                levels, values = np.unique(column, return_inverse=True) if column.dtype.kind == "U" else (None, column)
                values.astype(np.float64).tofile(path)
                code = f"readBin({json.dumps(str(path))}, 'double', {len(values)})"
                if levels is not None:
                    code = f"factor({code}, labels = jsonlite::fromJSON({json.dumps(json.dumps(levels.tolist()))}))"
                self.run(f"{name}${key} <<- {code}")
        self.run(f"{name} <<- as.data.frame({name}); gc()")


@contextmanager
def r_session(*packages: str) -> Iterator[R]:
    """R with one BLAS thread and these packages attached."""
    with subprocess.Popen(
        ["Rscript", "--vanilla", "-e", SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | ONE_THREAD,
    ) as process:
        assert process.stdin
        assert process.stdout
        session = R(process.stdin, process.stdout)
        for package in packages:
            session.run(f"suppressMessages(library({package}))")
        yield session
