"""What /fit/many's workers are given, and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.analyses.many.responses import Regressand
from steadfit.data.coding import Coding, Levels
from steadfit.data.formula.terms import Formula
from steadfit.data.levels import Level
from steadfit.data.table import Table
from steadfit.limits import Limits
from steadfit.stats.arrays import Booleans, Integers
from steadfit.stats.glm.batch import Summaries
from steadfit_schemas.common import CovarianceKind, Notice


@dataclass(frozen=True)
class Specification:
    """What all the fits share."""

    formula: Formula
    responses: Sequence[Regressand]
    levels: Levels  # of the whole table, so that every group has the same terms
    terms: Sequence[str]
    weights: str | None
    covariance: CovarianceKind
    cluster: str | None
    batched: bool  # whether groups may be fitted together
    limits: Limits

    @property
    def shared_columns(self) -> list[str]:
        """The columns that every fit reads."""
        return [name for name in (*self.formula.predictor_columns, self.weights, self.cluster) if name is not None]

    @cached_property
    def contrasted(self) -> set[str]:
        """The labels of the factors that have a baseline."""
        return {factor.label for factor in Coding(self.formula, self.levels, {}).contrasted}

    @cached_property
    def term_positions(self) -> dict[str, int]:
        """Where each term stands among all."""
        return {term: at for at, term in enumerate(self.terms)}

    @cached_property
    def level_positions(self) -> dict[str, dict[Level, int]]:
        """Where each level stands among its factor's."""
        return {label: {level: at for at, level in enumerate(levels)} for label, levels in self.levels.items()}


@dataclass(frozen=True)
class Fits:
    """The fits of one response in m groups."""

    response: int
    groups: Integers  # (m,)
    terms: Sequence[str]
    summaries: Summaries
    warnings: Sequence[tuple[Notice, Booleans]]  # each with the fits that have it


@dataclass(frozen=True)
class FailedFit:
    """The refusal of one response in one group."""

    response: int
    group: int
    code: str
    detail: str


@dataclass(frozen=True)
class Piece:
    """Some responses in some groups."""

    table: Table
    groups: Integers  # each row's, ascending and with none skipped
    responses: Sequence[int]

    def between(self, first: int, stop: int) -> "Piece":
        """The groups from `first` to before `stop`."""
        rows = slice(*self.groups.searchsorted(np.array([first, stop], self.groups.dtype)).tolist())
        return Piece(self.table.take(rows), self.groups[rows], self.responses)
