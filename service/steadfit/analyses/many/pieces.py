"""Cuts the work of /fit/many into pieces, which any worker can fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from steadfit.analyses.many.groups import fit_piece
from steadfit.analyses.many.responses import columns_of
from steadfit.analyses.many.specification import FailedFit, Fits, Piece, Specification
from steadfit.data.table import Column, Table
from steadfit.stats.arrays import Integers

# Work is counted in array cells. A piece takes some tenths of a second, which is long beside sending its rows.
CELLS_PER_PIECE = 40_000_000
CELLS_PER_LONE_FIT = 50_000
GLM_STEPS = 6


def pieces_of(spec: Specification, table: Table, groups: Integers) -> tuple[Mapping[str, Column], list[Piece]]:
    """The columns that every piece needs, and the pieces: runs of groups or, in one group, of responses."""
    table, sizes = table.select([*spec.shared_columns, *columns_of(spec.responses)]), np.bincount(groups)
    if (groups[1:] < groups[:-1]).any():
        order = np.argsort(groups, kind="stable")
        table, groups = table.take(order), groups[order]
    responses, linear = range(len(spec.responses)), spec.responses[0].kind.is_linear
    widths = np.minimum(sizes, len(spec.terms))
    cells = sizes * (widths + 2 * len(responses) if linear else widths * len(responses) * GLM_STEPS)
    cells += (0 if spec.batched else CELLS_PER_LONE_FIT * (1 if linear else GLM_STEPS)) * len(responses)
    if len(sizes) > 1:
        cuts, whole = np.flatnonzero(np.diff(cells.cumsum() // CELLS_PER_PIECE)) + 1, Piece(table, groups, responses)
        return {}, [whole.between(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]
    step = len(responses) if linear else max(len(responses) * CELLS_PER_PIECE // max(int(cells[0]), 1), 1)
    runs = [responses[at : at + step] for at in responses[::step]]
    common = {name: table.column(name) for name in spec.shared_columns}
    return common, [Piece(table.select(columns_of(spec.responses[at] for at in run)), groups, run) for run in runs]


def run_piece(spec: Specification, common: Mapping[str, Column], piece: Piece) -> list[Fits | FailedFit]:
    """Every fit of a piece."""
    table = replace(piece.table, columns={**common, **piece.table.columns})
    return list(fit_piece(spec, replace(piece, table=table)))
