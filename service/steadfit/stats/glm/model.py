"""A generalised linear model with its data, and the record of an iteration."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.glm.families import GAUSSIAN, Family
from steadfit.stats.glm.links import Link
from steadfit.stats.matrix import Matrix

# R stops on the deviance, at 1e-8, which leaves too few digits for a total.
TOLERANCE = 1e-10
# An ill-conditioned fit cannot reach TOLERANCE. Below this, a step that stops shrinking is rounding.
ROUNDING_FLOOR = 1e-8
# A mean this close to an observed 0 or 1 has reached it, for every purpose.
AT_BOUND = 1e-10


@dataclass(frozen=True)
class Model:
    """E y = link.mean(X b + offset), and Var y = dispersion * family.variance(E y) / weights."""

    x: Matrix
    y: Floats  # (n,)
    weights: Floats  # (n,), all positive
    offset: Floats | float
    family: Family
    link: Link
    has_trials: bool = False  # its binomial weights are known to count each row's trials, and not copies of the row

    @property
    def is_linear(self) -> bool:
        """Whether one least-squares step fits it."""
        return self.family is GAUSSIAN and self.link.name == "identity"

    def take(self, rows: slice | Integers) -> "Model":
        """The same model on these rows."""
        offset = self.offset if isinstance(self.offset, float) else self.offset[rows]
        return replace(self, x=self.x.take(rows), y=self.y[rows], weights=self.weights[rows], offset=offset)

    def select(self, columns: Integers) -> "Model":
        """The same response, on only these columns."""
        return replace(self, x=self.x.select(columns))

    @cached_property
    def has_counts(self) -> bool:
        """Whether each response is a whole number over its weight."""
        counts = self.y * self.weights
        return bool(np.abs(counts - counts.round()).max() < 1e-3 < counts.max())

    @property
    def grouped_rows(self) -> Booleans:
        """Which binomial rows are plainly a share of several trials. The others may be 0/1 data."""
        grouped: Booleans = (self.y % 1 != 0) | (self.has_trials & (self.weights > 1))
        return grouped

    @property
    def can_overshoot(self) -> bool:
        """Whether finite coefficients can reach the end of the family's range."""
        return not self.link.unitless or (self.family.highest == 1 and self.link.name == "log")

    def deviance(self, mu: Floats) -> float:
        """The unscaled deviance of these means, sum w d(y, mu)."""
        return max(float(self.weights @ self.family.unit_deviance(self.y, mu)), 0.0)

    def variances(self, mu: Floats) -> Floats:
        """Var y over the dispersion: V(mu) / w."""
        return self.family.variance(mu) / self.weights

    def at_bound(self, mu: Floats) -> Booleans:
        """The rows whose mean has run to the edge of its range, where their response lies."""
        on_edge = (self.y == self.family.lowest) | (self.y == self.family.highest)
        reached: Booleans = on_edge & (np.abs(self.y - mu) < AT_BOUND)
        return reached


@dataclass(frozen=True)
class Convergence:
    """How far an iterative fit has come."""

    converged: bool = False
    iterations: int = 0
    step_halvings: int = 0
    last_change: float = np.inf  # the largest change in the linear predictor, relative to its size
    separated: bool = False  # the fitted means have settled, but some coefficients run to infinity


def relative_change(model: Model, eta: Floats, change: Floats) -> float:
    """The size of a step. It is measured on the linear predictor, so the columns' units do not matter."""
    size = 1.0 if model.link.unitless else max(eta.max(), -eta.min())
    if model.link.name == "identity":
        size = max(size, float(np.abs(model.y).mean()))
    return float(max(change.max(), -change.min()) / (size or 1.0))


def advance(
    record: Convergence,
    model: Model,
    mu: Floats,
    change: Floats,
    size: float,
    halvings: int,
    tolerance: float = TOLERANCE,
) -> Convergence:
    """The record after a step of relative `size`, which moved the linear predictor by `change`."""
    settled = size < tolerance or record.last_change <= size < ROUNDING_FLOOR
    # Running to a bound takes a dozen steps at least, and the check is not free.
    separated = False
    if not settled and record.iterations > 8 and model.link.unitless and size > 1e-4:
        separated = bool(np.abs(change[~model.at_bound(mu)]).max(initial=0.0) < ROUNDING_FLOOR)
    return Convergence(settled or separated, record.iterations + 1, record.step_halvings + halvings, size, separated)
