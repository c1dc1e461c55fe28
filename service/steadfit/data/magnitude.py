"""The range of numbers that can be computed with."""

import numpy as np

from steadfit.data.table import Table
from steadfit.stats.arrays import Floats

# Within these bounds, weighted sums of squares neither overflow nor vanish.
LARGEST, SMALLEST = 1e90, 1e-90


def check_magnitude(values: Floats, label: str, table: Table, *, fitting: bool = True) -> None:
    """Refuse numbers whose squares leave the range of floats. Tiny ones matter only to a fit."""
    if SMALLEST < np.vdot(values, values) < LARGEST:  # one fast pass settles nearly every column
        return
    size = np.abs(values)
    largest = size.max(initial=0.0)
    if not largest <= LARGEST or (fitting and 0 < largest < SMALLEST):
        complaint = f"is too extreme to compute with. Rescale it to lie within {SMALLEST:g} and {LARGEST:g}."
        table.refuse_rows(~(size < largest), "value_out_of_range", label, complaint)
