"""How each sampled unit and each area effect moves every area's predicted total.

With the area variance held fixed, the predictor is linear in the responses, exactly or to first order. Its
error is then sum_i A_di e_i + sum_h W_dh u_h. A has a row for each area and a column for each unit, but it is
of low rank apart from each area's own units, so it is never formed.
"""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats, Integers, matrix_root, row_squares
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.information import inverse_information
from steadfit.stats.mixed.kernels import dot_row


@dataclass(frozen=True)
class InfluenceMatrix:
    """A matrix whose entry (d, i) is loadings[d] . vectors[i], plus own[i] if column i belongs to area d."""

    loadings: Floats  # (d, r)
    vectors: Floats  # (m, r)
    own: Floats  # (m,)
    owners: Integers  # (m,)

    def times(self, values: Floats) -> "InfluenceMatrix":
        """Each column multiplied by its value."""
        return replace(self, vectors=self.vectors * values[:, np.newaxis], own=self.own * values)

    def at_home(self) -> Floats:
        """(m,): each column's entry in the row of its own area."""
        entries: Floats = np.einsum("ir,ir->i", self.loadings.take(self.owners, axis=0), self.vectors) + self.own
        return entries


@dataclass(frozen=True)
class Extremes:
    """For each area, the smallest and the largest entry of its row, and their columns."""

    low: Floats
    high: Floats
    low_unit: Integers
    high_unit: Integers


def linearise(
    areas: Areas, information: Floats | None, area_variance: float, by_coefficient: Floats, by_effect: Floats
) -> tuple[InfluenceMatrix, InfluenceMatrix]:
    """The weights of each unit's error (A) and of each area's effect (W) in every area's prediction error.

    They follow from the derivatives of each area's predicted sum in the coefficients and in its effect. The units'
    `information` is as in `inverse_information`. A applies to their scores, which for a canonical link are the
    residuals over the dispersion.
    """
    covariance, totals, x_totals = inverse_information(areas, information, area_variance)
    root = matrix_root(covariance)
    left = 1 / (1 + area_variance * totals)
    absorbed = x_totals * (area_variance * left)[:, np.newaxis]  # the part of x that an area's effect takes up
    loadings = (by_coefficient - by_effect[:, np.newaxis] * absorbed) @ root
    own = (by_effect * area_variance * left)[areas.codes]
    units = InfluenceMatrix(loadings, (areas.x - absorbed.take(areas.codes, axis=0)) @ root, own, areas.codes)
    vectors = (x_totals * left[:, np.newaxis]) @ root
    return units, InfluenceMatrix(loadings, vectors, -by_effect * left, np.arange(len(left)))


def leverages(areas: Areas, fit: MixedFit) -> Floats:
    """(n,): how far each unit's fitted mean follows its own response."""
    nothing = np.zeros((len(areas.sizes), len(fit.coefficients)))
    units, _ = linearise(areas, fit.information, fit.area_variance, nothing, np.ones(len(areas.sizes)))
    return fit.information * (row_squares(units.vectors) + units.own)


def conditional_biases(units: InfluenceMatrix, areas: InfluenceMatrix) -> InfluenceMatrix:
    """B_di, the expected error of area d's total given unit i: the unit's own part, and that of its area's effect."""
    vectors = units.vectors + areas.vectors.take(units.owners, axis=0)
    return replace(units, vectors=vectors, own=units.own + areas.own[units.owners])


def extremes(matrix: InfluenceMatrix) -> Extremes:
    """The smallest and the largest entry of each row, without forming the matrix."""
    order, vectors, owners, lengths = _by_reach(matrix)
    ends, units = _extremes(matrix.loadings, vectors, owners, lengths, matrix.at_home()[order])
    return Extremes(-ends[0], ends[1], order[units[0]], order[units[1]])


def excess(matrix: InfluenceMatrix, bounds: Floats) -> Floats:
    """For each area, what its row's sum loses when the entries are clipped at its bound."""
    home, own_bounds = matrix.at_home(), bounds[matrix.owners]
    at_home = np.bincount(matrix.owners, home - home.clip(-own_bounds, own_bounds), len(bounds))
    lost: Floats = at_home + _excess_abroad(matrix.loadings, *_by_reach(matrix)[1:], bounds)
    return lost


def _by_reach(matrix: InfluenceMatrix) -> tuple[Integers, Floats, Integers, Floats]:
    """Columns by falling length. By Cauchy-Schwarz, a scan of a row can stop once they are too short to matter."""
    lengths = np.sqrt(row_squares(matrix.vectors))
    order = np.argsort(-lengths)
    return order, matrix.vectors.take(order, axis=0), matrix.owners[order], lengths[order]


@compiled()
def _extremes(
    loadings: Floats, vectors: Floats, owners: Integers, lengths: Floats, home: Floats
) -> tuple[Floats, Integers]:
    """Row 0 of each result is for minus the smallest entry, and row 1 for the largest."""
    ends, units = np.full((2, len(loadings)), -np.inf), np.zeros((2, len(loadings)), np.intp)
    for unit in range(len(home)):
        for side in range(2):
            if (2 * side - 1) * home[unit] > ends[side, owners[unit]]:
                ends[side, owners[unit]], units[side, owners[unit]] = (2 * side - 1) * home[unit], unit
    for area in range(len(loadings)):
        loading, below, above = loadings[area], ends[0, area], ends[1, area]
        reach = np.sqrt(dot_row(loadings, area, loading))
        for unit in range(len(lengths)):
            if reach * lengths[unit] <= min(below, above):
                break
            entry = dot_row(vectors, unit, loading)
            if -entry > below and owners[unit] != area:
                below, units[0, area] = -entry, unit
            if entry > above and owners[unit] != area:
                above, units[1, area] = entry, unit
        ends[0, area], ends[1, area] = below, above
    return ends, units


@compiled()
def _excess_abroad(loadings: Floats, vectors: Floats, owners: Integers, lengths: Floats, bounds: Floats) -> Floats:
    lost = np.zeros(len(loadings))
    for area in range(len(loadings)):
        loading, bound = loadings[area], bounds[area]
        reach = np.sqrt(dot_row(loadings, area, loading))
        for unit in range(len(lengths)):
            if reach * lengths[unit] <= bound:
                break
            if owners[unit] != area:
                value = dot_row(vectors, unit, loading)
                lost[area] += value - min(max(value, -bound), bound)
    return lost
