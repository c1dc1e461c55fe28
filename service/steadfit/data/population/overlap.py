"""Whether a frame holds the sampled units, judged by their values when ids cannot say."""

import numpy as np
import polars as pl

from steadfit.data.population.sample import Sample
from steadfit.data.table import Numbers, Table, Text, Unusable, missing
from steadfit.errors import Refusal, quote_some

NEARLY_ALL = 0.9
MIN_TELLING_SAMPLE = 4
PROBES = 4


def refuse_sample_inside(sample: Sample, frame: Table) -> None:
    """Refuse a `nonsampled` frame that repeats every sampled unit, where chance cannot explain that."""
    if not MIN_TELLING_SAMPLE <= sample.table.n_rows <= frame.n_rows:
        return
    predictors = numeric_predictors(sample)
    # A scan for a few values clears nearly every honest frame, without hashing it.
    suspects = [name for name in predictors if _first_values_recur(sample.table, frame, name)]
    candidates = [[name] for name in suspects]
    if suspects and suspects == predictors:  # coarse predictors may yet identify units together with other columns
        candidates += [list(sample.formula.predictor_columns), _shared_columns(sample.source, frame)]
    for names in candidates:
        own, theirs = _fingerprints(sample.source, names), _fingerprints(frame, names)
        distinct = all(rows.n_unique() >= NEARLY_ALL * len(rows) for rows in (own, theirs))
        if distinct and own.is_in(theirs.implode()).all():
            raise Refusal(
                "sampled_in_nonsampled",
                f"Every sampled unit's value of {quote_some(names)} is found again in `nonsampled`, so the "
                "sample would be counted twice. Send a frame that includes the sample as `population`.",
            )


def absent_values(sample: Sample, frame: Table) -> str | None:
    """A predictor with sampled values that a `population` frame does not have, if there is one."""
    for name in numeric_predictors(sample):
        own = pl.Series(sample.table.numbers(name)).unique()
        theirs = pl.Series(frame.numbers(name))
        if theirs.filter(theirs.is_in(own.implode())).n_unique() < len(own):
            return name
    return None


def numeric_predictors(sample: Sample) -> list[str]:
    """The columns that enter the model as numbers."""
    factors = {v.column for v in sample.formula.variables if v.label in sample.coding.levels}
    return [name for name in sample.formula.predictor_columns if name not in factors]


def _first_values_recur(sample: Table, frame: Table, name: str) -> bool:
    values = frame.numbers(name)
    return all((values == value).any() for value in sample.numbers(name)[:PROBES])


def _shared_columns(sample: Table, frame: Table) -> list[str]:
    def usable(table: Table, name: str) -> bool:
        column = table.columns.get(name)
        return column is not None and not isinstance(column, Unusable) and missing(column) is None

    return [name for name in sample.columns if usable(sample, name) and usable(frame, name)]


def _fingerprints(table: Table, names: list[str]) -> pl.Series:
    def series(column: Numbers | Text) -> pl.Series:
        return column.values if isinstance(column, Text) else pl.Series(column.values.astype(np.float64))

    return pl.DataFrame({str(i): series(table.column(name)) for i, name in enumerate(names)}).hash_rows()
