"""Design-based totals by domain, beside the packages svy and survey."""

import logging
from collections.abc import Iterator
from typing import Any

import polars as pl
import svy

from benchmarks.contest import Bench, Contest, run
from benchmarks.data import weighted_sample
from benchmarks.timing import Result

SVYBY = """design <- survey::svydesign(~cluster, strata = ~stratum, weights = ~w, data = d)
found <- survey::svyby(~y, ~domain, design, survey::svytotal)
c(sort(found$y), sort(found$se))"""


def compare(bench: Bench) -> Iterator[Result]:
    logging.getLogger("svy").setLevel(logging.WARNING)  # it reports each lone cluster of a domain
    table = weighted_sample(200_000, 200)
    frame = pl.DataFrame(table)
    bench.r.load("d", table)

    def by_svy() -> list[float]:
        sample = svy.Sample(data=frame, design=svy.Design(stratum="stratum", psu="cluster", wgt="w"))
        found = sample.estimation.total(y="y", by="domain").estimates
        return sorted(each.est for each in found) + sorted(each.se for each in found)

    def answer(reply: Any) -> list[float]:
        """The peers give plain totals alone; ours also gives means, robust figures and the weights."""
        found = [record.plain for record in reply.estimates if record.domain and record.measure == "total"]
        return sorted(each.estimate for each in found) + sorted(each.std_error for each in found)

    request = {"sample": table, "variables": ["y"], "domains": ["domain"]}
    request |= {"weights": "w", "strata": "stratum", "cluster": "cluster"}
    case = "Totals of 200 domains, 200,000 rows, 500 strata, clusters"
    peers = {"svy": by_svy, "R `svyby`": lambda: bench.r.value(SVYBY)}
    yield run(Contest(case, "survey_estimate", request, answer, peers), bench)
