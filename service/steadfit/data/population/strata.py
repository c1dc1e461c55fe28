"""The strata of a model-based survey: the cells of its formula's factors."""

import numpy as np

from steadfit.data.formula.variables import column_of
from steadfit.data.levels import UNSEEN, codes_of
from steadfit.data.population.cells import Grouping, number_cells
from steadfit.data.population.sample import Sample
from steadfit.data.table import Table
from steadfit.stats.arrays import Integers


def strata_of(sample: Sample, frame: Table) -> tuple[Integers, Integers, int]:
    """The stratum of each sampled unit and of each row of the frame, and the number of strata."""
    if not sample.coding.factors:
        return np.zeros(sample.table.n_rows, np.int8), np.zeros(frame.n_rows, np.int8), 1
    groupings = []
    for factor in sample.coding.factors:
        levels = sample.coding.levels[factor.label]
        # The levels that only take-all units have share the first code.
        own, theirs = (codes_of(column_of(factor, table), levels) - UNSEEN for table in (sample.table, frame))
        groupings.append(Grouping(("", *levels), own, theirs))
    own, theirs, n_strata = number_cells(groupings, sample.table.n_rows, frame.n_rows)
    return own, theirs.astype(np.min_scalar_type(-n_strata)), n_strata
