"""Whether a frame holds the sampled units, judged by their values when ids cannot say."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from steadfit.data.population.cells import Cells
from steadfit.data.population.sample import Sample
from steadfit.data.table import Numbers, Table, Text, Unusable, missing
from steadfit.errors import Refusal, quote_some
from steadfit.stats.arrays import Booleans
from steadfit.stats.survey.assumptions import recur_beyond_chance

NEARLY_ALL = 0.9
MIN_TELLING_SAMPLE = 4


def refuse_sample_inside(sample: Sample, frame: Table) -> None:
    """Refuse a `nonsampled` frame that repeats every sampled unit, where chance cannot explain that."""
    if not MIN_TELLING_SAMPLE <= sample.table.n_rows <= frame.n_rows:
        return
    predictors = sample.numeric_predictors
    # A scan for a few values clears nearly every honest frame, without hashing it.
    suspects = [name for name in predictors if _extremes_recur(sample.table, frame, name)]
    candidates = [[name] for name in suspects]
    if suspects == predictors:  # coarse predictors may yet identify units together with other columns
        combinations = (list(sample.formula.predictor_columns), _shared_columns(sample.source, frame))
        candidates += [names for names in combinations if len(names) > 1]
    for names in candidates:
        own = _fingerprints(sample.source, names)
        if _distinct(own) and _recur(own, theirs := _fingerprints(frame, names)) and _distinct(theirs):
            raise Refusal(
                "sampled_in_nonsampled",
                f"Every sampled unit's value of {quote_some(names)} is found again in `nonsampled`, so the "
                "sample would be counted twice. Send a frame that includes the sample as `population`.",
            )


def absent_values(sample: Sample, frame: Table) -> str | None:
    """A predictor with sampled values that a `population` frame does not have, if there is one."""
    for name in sample.numeric_predictors:
        if not _recur(pl.Series(sample.table.numbers(name)), pl.Series(frame.numbers(name))):
            return name
    return None


def recurring_values(sample: Sample, frame: Table) -> str | None:
    """A predictor whose sampled values all recur in a `nonsampled` frame, if that is unlikely by chance."""
    for name in sample.numeric_predictors:
        own, theirs = sample.table.numbers(name), frame.numbers(name)
        if _extremes_recur(sample.table, frame, name) and recur_beyond_chance(own, theirs):
            return name
    return None


def twins(sample: Sample, units: Booleans, frame: Table, counts: NDArray[Any], cells: Cells) -> list[tuple[int, int]]:
    """Pair these sampled units with rows of the frame that have their cell and values, within each row's count."""
    if not units.any():
        return []
    names = [name for name in (*sample.numeric_predictors, sample.roles.variance) if name is not None]
    own = [cells.sample, *map(sample.table.numbers, names)]
    theirs = [cells.frame, *map(frame.numbers, names)]
    candidates = np.flatnonzero(counts)
    for wanted, values in zip(own, theirs, strict=True):
        candidates = candidates[pl.Series(values[candidates]).is_in(pl.Series(wanted[units]).implode()).to_numpy()]
    waiting = defaultdict(list)
    for unit in np.flatnonzero(units).tolist():
        waiting[tuple(values[unit] for values in own)].append(unit)
    pairs, n_wanted = [], int(units.sum())
    for row in candidates:
        alike = waiting.get(tuple(values[row] for values in theirs), [])
        pairs += [(alike.pop(), int(row)) for _ in range(min(len(alike), int(counts[row])))]
        if len(pairs) == n_wanted:
            break
    return pairs


def _distinct(values: pl.Series) -> bool:
    return values.n_unique() >= NEARLY_ALL * len(values)


def _recur(own: pl.Series, theirs: pl.Series) -> bool:
    distinct = own.unique()
    return theirs.filter(theirs.is_in(distinct.implode())).n_unique() == len(distinct)


def _extremes_recur(sample: Table, frame: Table, name: str) -> bool:
    """A sample's most extreme values are the least likely to be in a frame by chance."""
    own, theirs = np.sort(sample.numbers(name)), frame.numbers(name)
    return all((theirs == value).any() for value in own.take([-1, 0, -2, 1], mode="wrap"))


def _shared_columns(sample: Table, frame: Table) -> list[str]:
    def usable(table: Table, name: str) -> bool:
        column = table.columns.get(table.find(name) or name)
        return column is not None and not isinstance(column, Unusable) and missing(column) is None

    return [name for name in sample.columns if usable(sample, name) and usable(frame, name)]


def _fingerprints(table: Table, names: list[str]) -> pl.Series:
    def series(column: Numbers | Text) -> pl.Series:
        return column.values if isinstance(column, Text) else pl.Series(column.values.astype(np.float64))

    return pl.DataFrame({str(i): series(table.column(name)) for i, name in enumerate(names)}).hash_rows()
