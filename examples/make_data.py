"""Writes the example requests. All their data is generated here: no firm, flat or policy is real."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent
REGIONS = np.array(["east", "north", "south", "west"])


def business_survey(rng: np.random.Generator) -> dict[str, object]:
    """Turnover of 60 firms out of 600, with staff known for all. One sampled firm had an exceptional year."""
    size = 600
    staff = np.ceil(rng.gamma(2.0, 9.0, size)).astype(int)
    turnover = np.round(rng.gamma(3 * staff, 40.0)).astype(int)
    sampled = np.sort(rng.choice(size, 60, replace=False))
    turnover[sampled[17]] *= 7
    frame = {"firm": np.array([f"F{i:03}" for i in range(size)]), "region": rng.choice(REGIONS, size), "staff": staff}
    return {
        "formula": "turnover ~ 0 + staff",
        "variance": "staff",
        "id": "firm",
        "domain": "region",
        "sample": {name: values[sampled].tolist() for name, values in (frame | {"turnover": turnover}).items()},
        "population": {name: values.tolist() for name, values in frame.items()},
    }


def rents(rng: np.random.Generator) -> dict[str, object]:
    """Monthly rents of 80 flats. The floor has no effect, and the spread grows with the rent."""
    size = 80
    area = np.round(rng.lognormal(4.0, 0.35, size))
    district = rng.choice(3, size)
    rent = 32 * area**0.85 * np.array([1.25, 1.0, 0.85])[district] * rng.lognormal(0, 0.1, size)
    data = {
        "rent": np.round(rent).astype(int),
        "area": area.astype(int),
        "floor": rng.integers(0, 8, size),
        "district": np.array(["centre", "harbour", "suburb"])[district],
    }
    return {"formula": "log(rent) ~ log(area) + floor + district", "data": {k: v.tolist() for k, v in data.items()}}


def policies(rng: np.random.Generator) -> pl.DataFrame:
    """Claims on 600 motor policies. The young and the old claim more, and the colour of the car has no effect."""
    size = 600
    age, years = rng.integers(18, 85, size), rng.uniform(0.5, 6, size).round(1)
    area, colour = rng.choice(["city", "rural", "town"], size), rng.choice(["black", "red", "white"], size)
    rate = 0.3 * np.exp(((age - 52) / 30) ** 2 + 0.5 * (area == "city") - 0.2 * (area == "rural"))
    claims = rng.poisson(rng.gamma(2, rate * years / 2))
    names = [f"P{i:03}" for i in range(size)]
    return pl.DataFrame({"policy": names, "claims": claims, "years": years, "age": age, "area": area, "colour": colour})


def firms(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A sample of 5,000 firms by size, the largest taken whole; and each county's mean staff in the register."""
    size, counties = 5000, np.array([f"C{i:02}" for i in range(1, 25)])
    county = rng.integers(0, 24, size)
    staff = np.ceil(rng.lognormal(1.5 + county / 40, 1.0)).astype(int)
    sales = np.round(110 * staff * rng.lognormal(rng.normal(0, 0.15, 24)[county], 0.35)).astype(int)
    register = pl.DataFrame(
        {
            "firm": [f"F{i:04}" for i in range(size)],
            "stratum": np.array(["small", "medium", "large"])[np.digitize(staff, [12, 90])],
            "industry": rng.choice(["making", "retail", "services"], size),
            "region": REGIONS[county % 4],
            "county": counties[county],
            "staff": staff,
            "sales": sales,
        }
    ).with_columns(firms=pl.len().over("stratum"))
    places = pl.Series(rng.permutation(size)).alias("place")
    sample = register.with_columns(places).filter(pl.col("place").rank().over("stratum") <= 150).drop("place")
    # One small firm has grown since the register was made.
    grown = pl.col("firm") == sample.filter(stratum="small")["firm"][7]
    sample = sample.with_columns(sales=pl.when(grown).then(14_000).otherwise("sales"))
    return sample, register.group_by("county").agg(pl.len().alias("firms"), pl.mean("staff").round(2)).sort("county")


def write(name: str, request: dict[str, object]) -> None:
    fields = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in request.items())
    (HERE / name).write_text(f"{{\n{fields}\n}}\n")


if __name__ == "__main__":
    write("business_survey.json", business_survey(np.random.default_rng(1)))
    shutil.copy(HERE / "business_survey.json", HERE.parent / "service/steadfit/api/static")  # the page offers it too
    flats = rents(np.random.default_rng(2))
    write("rents.json", flats)
    pl.DataFrame(flats["data"]).write_csv(HERE / "rents.csv")
    policies(np.random.default_rng(3)).write_csv(HERE / "policies.csv")
    for name, table in zip(("firms.csv", "counties.csv"), firms(np.random.default_rng(4)), strict=True):
        table.write_csv(HERE / name)
