"""Runs the chosen families of comparisons and prints their table."""

import argparse
import sys
from collections.abc import Callable, Iterator

from benchmarks.comparisons import best_subsets, mixed, ols_http
from benchmarks.report import machine, table
from benchmarks.timing import Result

FAMILIES: dict[str, Callable[[], Iterator[Result]]] = {
    "ols-http": ols_http.compare,
    "best-subsets": best_subsets.compare,
    "mixed": mixed.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Time Steadfit beside its peers. Exits with 1 if a target is missed."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(FAMILIES)}; by default, all")
    names = parser.parse_args().names or list(FAMILIES)
    if unknown := [name for name in names if name not in FAMILIES]:
        parser.error(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(FAMILIES)}")
    results = [result for name in names for result in FAMILIES[name]()]
    print(table(results), machine(), sep="\n\n")
    sys.exit(0 if all(result.meets_target for result in results) else 1)


if __name__ == "__main__":
    main()
