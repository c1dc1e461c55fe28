"""The cubic smoothing spline, with a knot at every distinct x. R: `smooth.spline(all.knots = TRUE)`.

It minimises sum w (y - f)^2 / n + lambda int f''^2. Inside, x spans 1 and the weights average 1.
"""

from dataclasses import replace

import numpy as np

from steadfit.stats.arrays import Floats, divide
from steadfit.stats.smoothing.scatter import Curve, Scatter, curve_of
from steadfit.stats.smoothing.search import Choice, Trial, search
from steadfit.stats.smoothing.state_space import Knots, curve_at, new_filters, run_filters

# In the inner units: a lambda that is within 0.001 degrees of freedom of the straight line,
STRAIGHT = 10.0
# and one that interpolates without overflow.
INTERPOLATING = 1e-150


def choose_lambda(scatter: Scatter) -> Choice:
    """Choose the spline's penalty by generalised cross-validation over all rows: n SSE / (n - df)^2."""
    n = scatter.n_obs
    knots, ss_ties = _pool(scatter)
    filters = new_filters(knots)

    def attempt(inner_lambda: float) -> Trial:
        ss_knots, df_knots = run_filters(knots, 1 / (n * inner_lambda), filters)
        df = scatter.n_distinct - df_knots
        return Trial(divide(n * (ss_knots + ss_ties), (n - df) ** 2), df)

    inner = search(scatter, attempt, STRAIGHT, ratio=10)
    return replace(inner, smoothing=inner.smoothing * scatter.mean_weight * scatter.span**3)


def fit_spline(scatter: Scatter, smoothing: float, at: Floats) -> Curve:
    """The curve, which is straight beyond the data, with Wahba's Bayesian standard errors. They allow for bias."""
    span = scatter.span
    diffusion = 1 / (scatter.n_obs * max(smoothing / scatter.mean_weight / span / span / span, INTERPOLATING))
    knots, ss_ties = _pool(scatter)
    filters = new_filters(knots)
    ss_knots, df_knots = run_filters(knots, diffusion, filters)
    x = scatter.x[scatter.starts]
    following = np.searchsorted(x, at)
    behind, ahead = at - x.take(following - 1, mode="clip"), x.take(following, mode="clip") - at
    return curve_of(
        scatter,
        *curve_at(knots, diffusion, filters, following, behind / span, ahead / span),
        effective_df=scatter.n_distinct - df_knots,
        df_residual=scatter.n_obs - scatter.n_distinct + df_knots,
        ss_error=ss_knots + ss_ties,
    )


def _pool(scatter: Scatter) -> tuple[Knots, float]:
    """One knot per distinct x, and the sum of squares within ties, which no curve can explain."""
    weights = np.add.reduceat(scatter.weights, scatter.starts)
    means = np.add.reduceat(scatter.weights * scatter.y, scatter.starts) / weights
    within = scatter.y - np.repeat(means, np.diff(scatter.starts, append=scatter.n_obs))
    x = scatter.x[scatter.starts]
    # Subtracting before scaling keeps the gaps between timestamps exact.
    gaps = np.diff(x, prepend=x[0], append=x[-1]) / scatter.span
    return Knots(gaps, means, 1 / weights), float(scatter.weights @ within**2)
