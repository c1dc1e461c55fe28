"""Brings a large fit close to its maximum without forming X'WX, which is most of a Newton step's cost."""

import numpy as np

from steadfit.stats.arrays import Floats, blocks
from steadfit.stats.glm.model import Model
from steadfit.stats.least_squares import QR

MAX_STEPS = 8
# A step must shrink this much to be worth more than a Newton step.
CONTRACTION = 0.3
CLOSE_ENOUGH = 1e-9  # the root mean square of the next step, in standard deviations of one response


def approach(model: Model, coefficients: Floats, part: QR, share: float) -> Floats:
    """Scoring steps on all the rows, with the information of a `share` of them standing in for the whole's."""
    last = np.inf
    for _ in range(MAX_STEPS):
        whitened = share * score_at(model, coefficients) @ part.root
        size = float(np.linalg.norm(whitened)) / np.sqrt(share * len(model.y))
        if not size < CONTRACTION * last:
            break
        coefficients = coefficients + part.root @ whitened
        if size * size < CLOSE_ENOUGH * last < np.inf:
            break
        last = size
    return coefficients


def score_at(model: Model, coefficients: Floats) -> Floats:
    """The log-likelihood's gradient times the dispersion. By blocks, so that each is read from memory once."""
    score = np.zeros_like(coefficients)
    for rows in blocks(*model.x.dense.shape):
        block = model.take(rows)
        eta = block.x.dot(coefficients) + block.offset
        mu = model.link.mean(eta)
        score += block.x.transpose_dot(model.link.slope(eta, mu) / block.variances(mu) * (block.y - mu))
    return score
