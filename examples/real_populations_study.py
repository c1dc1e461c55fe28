"""Coverage of 95% intervals on real populations: for the overall total, for domains and for small areas.

    uv run python examples/real_populations_study.py [URL]

The populations are read from R's `sampling` and `survey` packages, so this needs R with those and `jsonlite`.
"""

import json
import subprocess
from typing import Any
from urllib.error import HTTPError

import numpy as np
from numpy.typing import NDArray
from study_tools import post, print_table

Table = dict[str, NDArray[Any]]
# The package and data set, the table, the response, its size, the domain, and the sample's size.
POPULATIONS = [
    ("sampling", "MU284", "MU284", "RMT85", "P85", "REG", 80),
    ("sampling", "MU284", "MU284", "REV84", "P75", "REG", 80),
    ("sampling", "MU284", "MU284", "CS82", "S82", "REG", 80),
    ("sampling", *["belgianmunicipalities"] * 2, "TaxableIncome", "Tot04", "Arrondiss", 120),
    ("sampling", *["belgianmunicipalities"] * 2, "Women04", "Men03", "Province", 120),
    ("sampling", *["swissmunicipalities"] * 2, "Airind", "POPTOT", "CT", 200),
    ("sampling", *["swissmunicipalities"] * 2, "Pop65P", "POPTOT", "CT", 200),
    ("sampling", *["swissmunicipalities"] * 2, "Surfacescult", "POPTOT", "CT", 200),
    ("sampling", *["swissmunicipalities"] * 2, "Alp", "HApoly", "CT", 200),
    ("survey", "api", "apipop", "api.stu", "enroll", "cname", 200),
]
TOTAL_SAMPLES, AREA_SAMPLES = 400, 40
RATIO = {"formula": "y ~ 0 + x", "variance": "x"}
AMOUNTS = {"formula": "y ~ log(x)", "family": "poisson", "replicates": 60, "seed": 1}


def read(package: str, dataset: str, table: str, *columns: str) -> Table:
    names = ", ".join(f'"{name}"' for name in columns)
    script = f'data({dataset}, package = "{package}"); cat(jsonlite::toJSON(as.list(na.omit({table}[c({names})]))))'
    values = json.loads(subprocess.run(["Rscript", "-e", script], check=True, capture_output=True).stdout)
    return {role: np.array(values[name]) for role, name in zip(("y", "x", "domain"), columns, strict=True)}


def coverage(path: str, units: Table, n: int, samples: int, model: dict[str, Any]) -> NDArray[np.float64]:
    """Of the overall total, and on average of the domains', in percent. A refusal counts as a miss."""
    rng, covered = np.random.default_rng(1), np.zeros(2)
    truths = np.bincount(np.unique(units["domain"], return_inverse=True)[1], units["y"])
    for _ in range(samples):
        rows = rng.choice(len(units["y"]), n, replace=False)
        sample = {name: values[rows] for name, values in units.items()}
        try:
            reply = post(path, sample=sample, population=units, domain="domain", **model)
        except HTTPError:
            continue
        parts = [holds(domain["total"], truth) for domain, truth in zip(reply["domains"], truths, strict=True)]
        covered += [holds(reply["total"], truths.sum()), np.mean(parts)]
    return 100 * covered / samples


def holds(total: dict[str, float], truth: float) -> bool:
    return total["conf_low"] <= truth <= total["conf_high"]


def row(package: str, dataset: str, table: str, y: str, x: str, domain: str, n: int) -> list[object]:
    units = read(package, dataset, table, y, x, domain)
    figures = [
        *coverage("/robust-total", units, n, TOTAL_SAMPLES, RATIO),
        coverage("/small-area", units, n, AREA_SAMPLES, AMOUNTS)[1],
    ]
    return [f"`{table}`: {y} on {x}", f"{n} of {len(units['y']):,}", len(set(units["domain"])), *map(round, figures)]


if __name__ == "__main__":
    print_table(
        ["Population", "Sample", "Domains", "Total", "By domain", "Small areas"], (row(*p) for p in POPULATIONS)
    )
