"""Fisher's scoring with borrowed information, which spares X'WX: most of a Newton step's cost."""

import numpy as np

from steadfit.stats.arrays import Floats, blocks
from steadfit.stats.glm.model import Model

MAX_STEPS = 12
CONTRACTION = 0.3  # of the deviance left to gain; a slower approach is worth less than Newton's method


def approach(model: Model, coefficients: Floats, root: Floats, settled: float) -> tuple[Floats, bool]:
    """Step towards the maximum, with (root root') standing in for (X'WX)^-1, for as long as that is brisk.

    Returns the best coefficients, and whether the deviance left to gain there is below `settled`.
    """
    last, previous = np.inf, coefficients
    for _ in range(MAX_STEPS):
        whitened = _score(model, coefficients) @ root
        gain = float(whitened @ whitened)
        if not gain < CONTRACTION * last:
            return (coefficients if gain < last else previous), False
        previous, coefficients = coefficients, coefficients + root @ whitened
        if gain * (gain / last or 1.0) < settled:  # gains fall geometrically, which foretells the next
            return coefficients, True
        last = gain
    return coefficients, False


def _score(model: Model, coefficients: Floats) -> Floats:
    """The log-likelihood's gradient times the dispersion. By blocks, so that each is read from memory once."""
    score = np.zeros_like(coefficients)
    for rows in blocks(*model.x.dense.shape):
        block = model.take(rows)
        eta = block.x.dot(coefficients) + block.offset
        mu = model.link.mean(eta)
        score += block.x.transpose_dot(model.link.slope(eta, mu) / block.variances(mu) * (block.y - mu))
    return score
