"""Finds the smoothing with the least cross-validation score, which often has several local minima."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import optimize

from steadfit.stats.arrays import Floats
from steadfit.stats.smoothing.scatter import Scatter

MAX_STEPS = 120
# Small samples have the most ragged scores, and can afford a finer scan.
FINE_SCAN_ROWS, FINE_SCAN_DIVISIONS = 5000, 3
# Nearer to interpolation, a score rests on the few closest pairs of points, and dips by chance.
MAX_DF_SHARE = 0.95
TIED_SCORES = 1e-12
STEP_TOLERANCE = 2e-3

Bound = Literal["smoothest", "roughest"]


@dataclass(frozen=True)
class Trial:
    """The cross-validation score of one amount of smoothing."""

    score: float
    effective_df: float


@dataclass(frozen=True)
class Choice:
    """The smoothing to use: a spline's lambda, or a kernel's bandwidth."""

    smoothing: float
    bound: Bound | None = None  # the end of the search at which it lies


def search(
    scatter: Scatter, attempt: Callable[[float], Trial], smoothest: float, ratio: float, max_df: float = math.inf
) -> Choice:
    """Scan from `smoothest` down to near interpolation, dividing by `ratio`, then refine each dip that could win."""
    max_df = min(max_df, MAX_DF_SHARE * scatter.n_obs, scatter.n_distinct - 0.01)
    divisions = FINE_SCAN_DIVISIONS if scatter.n_obs <= FINE_SCAN_ROWS else 1
    floor = scatter.rounding_variance()

    def smoothing_at(step: float) -> float:
        return float(smoothest * ratio ** (-step / divisions))

    def score_of(trial: Trial) -> float:
        return max(trial.score, floor) if math.isfinite(trial.score) else math.inf

    trials = [attempt(smoothest)]
    while trials[-1].effective_df < max_df and len(trials) <= MAX_STEPS * divisions:
        trials.append(attempt(smoothing_at(len(trials))))
    scores = np.array([score_of(trial) for trial in trials])
    step = _least(scores, lambda step: score_of(attempt(smoothing_at(step))))
    return Choice(smoothing_at(step), "smoothest" if step == 0 else "roughest" if step == len(scores) - 1 else None)


def _least(scores: Floats, score_at: Callable[[float], float]) -> float:
    """Where a function is least, given its `scores` at 0, 1, 2 and so on. Ties go to the first."""
    best = float(scores.min())
    best_step = float(np.argmax(scores <= best * (1 + TIED_SCORES)))
    for step in np.argsort(scores).tolist():
        low, high = max(step - 1, 0), min(step + 1, len(scores) - 1)
        around = scores[low : high + 1]
        # A convex dip falls below its lowest scanned point by no more than it rises beside it.
        could_win = 2 * scores[step] - around.max() < best * (1 - TIED_SCORES)
        if scores[step] == around.min() and could_win:
            dip = optimize.minimize_scalar(
                score_at, bounds=(low, high), method="bounded", options={"xatol": STEP_TOLERANCE}
            )
            if dip.fun < best * (1 - TIED_SCORES):
                best, best_step = float(dip.fun), float(dip.x)
    return best_step
