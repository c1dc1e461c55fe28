"""Sums of Gaussians at many points in linear time: the fast Gauss transform (Greengard and Strain, 1991).

The line is cut into cells no wider than the bandwidth. The sources in a cell reduce to a few moments, and the
moments of nearby cells give a polynomial for the targets in each cell. Empty cells cost nothing.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from steadfit.stats.arrays import Floats, Integers, blocks


@dataclass(frozen=True)
class Accuracy:
    """Where the transform's series and sums are cut off."""

    terms: int  # of each series
    reach: float  # in bandwidths: sources further off may be left out


# A relative error under 1e-10, even 7 bandwidths from the nearest source.
EXACT = Accuracy(terms=24, reach=12)
# An error under 1e-6 of the weight within a few bandwidths.
QUICK = Accuracy(terms=10, reach=7)


def gauss_sums(sources: Floats, values: Floats, targets: Floats, bandwidth: float, accuracy: Accuracy) -> Floats:
    """sum_j values[:, j] exp(-((target - sources[j]) / bandwidth)^2 / 2), for ascending sources and targets.

    `values` is (k, sources) and the result (k, targets).
    """
    # Dividing by a power of two is exact, so a point keeps its place in its cell however far it is from zero.
    width = 2.0 ** math.floor(math.log2(bandwidth))
    source_cells, moments = _moments(sources / width, values, accuracy.terms)
    farthest = math.ceil(bandwidth / width * accuracy.reach)
    shifts = np.arange(-farthest, farthest + 1)
    translations = _translations(shifts, width / bandwidth, accuracy.terms)
    sums = np.empty((len(values), len(targets)))
    for block in blocks(len(targets), 4):
        cells, starts, places = _locate(targets[block] / width)
        polynomials = np.zeros((len(cells), len(values), accuracy.terms))
        partners = np.searchsorted(source_cells, cells - shifts[:, None]).clip(max=len(source_cells) - 1)
        occupied = cells - source_cells[partners] == shifts[:, None]
        for shift in np.flatnonzero(occupied.any(axis=1)):
            near = moments[partners[shift, occupied[shift]]]
            polynomials[occupied[shift]] += (near.reshape(-1, accuracy.terms) @ translations[shift]).reshape(near.shape)
        sums[:, block] = _evaluate(polynomials, np.diff(starts, append=len(places)), places)
    return sums


def _locate(points: Floats) -> tuple[Floats, Integers, Floats]:
    """The occupied cells, the first point of each, and every point's distance from the middle of its cell."""
    cells = np.rint(points)
    starts = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1])))
    return cells[starts], starts, points - cells


def _moments(points: Floats, values: Floats, terms: int) -> tuple[Floats, Floats]:
    """The occupied cells, and the (cells, k, terms) sums of value times place^term."""
    cells, starts, places = _locate(points)
    moments = np.zeros((len(cells), len(values), terms))
    for block in blocks(len(points), 4):
        first, last = np.searchsorted(starts, [block.start, block.stop - 1], side="right") - 1
        cuts = np.maximum(starts[first : last + 1] - block.start, 0)
        powers = values[:, block].copy()
        for term in range(terms):
            moments[first : last + 1, :, term] += np.add.reduceat(powers, cuts, axis=1).T
            powers *= places[block]
    return cells, moments


def _translations(shifts: Integers, width: float, terms: int) -> Floats:
    """For each shift, the Taylor coefficients of exp(-((shift + t - s) width)^2 / 2), by powers of s and of t."""
    powers, distances = np.arange(terms), width * shifts[:, None]
    hermite = special.eval_hermitenorm(np.arange(2 * terms - 1), distances) * np.exp(-(distances**2) / 2)
    scales = width**powers / special.gamma(powers + 1)
    coefficients: Floats = hermite[:, np.add.outer(powers, powers)] * np.outer(scales, scales * (-1) ** powers)
    return coefficients


def _evaluate(polynomials: Floats, counts: Integers, places: Floats) -> Floats:
    values = np.zeros((polynomials.shape[1], len(places)))
    for coefficients in polynomials.T[::-1]:
        values *= places
        values += np.repeat(coefficients, counts, axis=1)
    return values
