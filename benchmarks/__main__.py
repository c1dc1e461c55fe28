"""Runs the chosen families of comparisons and prints their table."""

import argparse

from benchmarks.comparisons import best_subsets, design, glm, linear, many, mixed, ols_http, replies
from benchmarks.contest import Bench
from benchmarks.peers.r import r_session
from benchmarks.report import HEADER, machine, row
from benchmarks.servers import steadfit_server

FAMILIES = {
    "ols-http": ols_http.compare,
    "replies": replies.compare,
    "linear": linear.compare,
    "many": many.compare,
    "best-subsets": best_subsets.compare,
    "glm": glm.compare,
    "design": design.compare,
    "mixed": mixed.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time Steadfit beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(FAMILIES)}; by default, all")
    names = parser.parse_args().names or list(FAMILIES)
    if unknown := [name for name in names if name not in FAMILIES]:
        parser.error(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(FAMILIES)}")
    print(HEADER)
    with r_session("leaps", "lmSubsets", "lme4", "robustbase", "survey") as r, steadfit_server() as port:
        for result in (result for name in names for result in FAMILIES[name](Bench(r, port))):
            print(row(result), flush=True)
        print(f"\n{machine()} {r.value('R.version.string')}.")


if __name__ == "__main__":
    main()
