"""Linear fits, influence, selection, prediction and the spline."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm

from benchmarks.contest import Bench, Contest, estimates_and_errors, run
from benchmarks.data import Columns, linear_table, panel
from benchmarks.timing import Result

R_TABLE = "c(coef(summary(lm(y ~ ., d)))[, 1:2])"


def compare(bench: Bench) -> Iterator[Result]:
    levels = [_many_levels, partial(_many_levels, clustered=True), partial(_many_levels, nested=True)]
    splines = [partial(_spline, all_knots=all_knots) for all_knots in (False, True)]
    for contest in (_tall, *levels, _influence, _backward, _prediction, *splines):
        yield run(contest(bench), bench)


def _request(bench: Bench, table: Columns, **options: object) -> dict[str, Any]:
    bench.r.load("d", table)
    return {"data": table, "formula": "y ~ ."} | options


def _tall(bench: Bench) -> Contest:
    table = linear_table(1_000_000, 50, correlation=0.6)
    frame = pd.DataFrame(table)
    formula = "y ~ " + " + ".join(list(table)[1:])

    def statsmodels() -> list[float]:
        fit = sm.OLS(frame["y"], sm.add_constant(frame.drop(columns="y"))).fit()
        return [*fit.params, *fit.bse]

    def fixest() -> list[float]:
        fit = pyfixest.feols(formula, frame, vcov="iid", lean=True, copy_data=False, store_data=False)
        return [*fit.coef(), *fit.se()]

    peers = {"pyfixest": fixest, "statsmodels": statsmodels, "R `lm`": lambda: bench.r.value(R_TABLE)}
    return Contest("Linear fit, 1,000,000 x 50", "fit_ols", _request(bench, table), estimates_and_errors, peers)


def _many_levels(bench: Bench, *, clustered: bool = False, nested: bool = False) -> Contest:
    """pyfixest absorbs the factors, and gives the slopes alone. Our reply has every level's coefficient too."""
    table, slopes = panel(200_000, 1000, 50, 50_000), "y ~ x1 + x2 + x3 + x4 + x5"
    frame = pd.DataFrame(table).astype(dict.fromkeys(["g", "h", "region"], "category"))
    factors = "g + h" + " + region" * nested

    def fixest() -> list[float]:
        options = {"lean": True, "copy_data": False, "store_data": False}
        fit = pyfixest.feols(f"{slopes} | {factors}", frame, vcov={"CRV1": "c"} if clustered else "iid", **options)
        return [*fit.coef(), *fit.se()]

    def answer(reply: Any) -> list[float]:
        return [getattr(row, field) for field in ("estimate", "std_error") for row in reply.coefficients[1:6]]

    unused = [name for name, used in (("c", clustered), ("region", nested)) if not used]
    request = {"data": {name: table[name] for name in table if name not in unused}, "formula": f"{slopes} + {factors}"}
    request |= {"covariance": "cluster", "cluster": "c"} if clustered else {}
    case = "Linear fit, 200,000 x 5, factors of 1,000 and 50 levels"
    case = (
        "The same, clustered on 50,000"
        if clustered
        else "The same, with a factor that another determines"
        if nested
        else case
    )
    # It counts a determined factor's levels against the degrees of freedom.
    return Contest(case, "fit_ols", request, answer, {"pyfixest": fixest}, 1e-3)


def _influence(bench: Bench) -> Contest:
    code = 'unname(colSums(abs(influence.measures(lm(y ~ ., d))$infmat[, c("dfb.x1", "dffit", "cook.d")])))'

    def answer(reply: Any) -> list[float]:
        columns = (reply.dfbetas["x1"], reply.observations.dffits, reply.observations.cooks_distance)
        return [float(np.abs(column).sum()) for column in columns]

    request = _request(bench, linear_table(200_000, 20), include=["dfbetas"])
    peers = {"R `influence.measures`": lambda: bench.r.value(code)}
    return Contest("Influence measures and all tests, 200,000 x 20", "diagnose", request, answer, peers)


def _backward(bench: Bench) -> Contest:
    request = _request(bench, linear_table(10_000, 40, correlation=0.5, n_active=12), method="backward")
    peers = {"R `step`": lambda: bench.r.value('labels(terms(step(lm(y ~ ., d), direction = "backward", trace = 0)))')}
    return Contest("Backward selection, 10,000 x 40", "select_terms", request, lambda r: r.selected.terms, peers)


def _prediction(bench: Bench) -> Contest:
    table = linear_table(200_000, 20)
    request = _request(bench, table, new_data=table)
    peers = {"R `predict.lm`": lambda: bench.r.value('sum(predict(lm(y ~ ., d), d, interval = "prediction")[, "upr"])')}
    case = "Fit and prediction intervals, 200,000 x 20"
    return Contest(case, "predict_interval", request, lambda r: float(r.predictions.prediction_high.sum()), peers)


def _spline(bench: Bench, *, all_knots: bool) -> Contest:
    """SciPy's `make_smoothing_spline` is no peer here: at this size it stops, calling the problem ill-posed."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 100_000)
    request = _request(bench, {"y": 5 + np.sin(x) + rng.normal(0, 0.2, len(x)), "x": x}, at=[2.0, 5.0, 8.0])
    code = f"predict(smooth.spline(d$x, d$y, all.knots = {str(all_knots).upper()}), c(2, 5, 8))$y"
    peers = {f"R `smooth.spline`, {'all' if all_knots else 'its default'} knots": lambda: bench.r.value(code)}
    # With all knots, R's search stops far short of the GCV minimum, so the curves agree only to within their noise.
    case = "Smoothing spline with GCV, 100,000 rows"
    return Contest(case, "smooth", request, lambda reply: reply.curve.fitted.tolist(), peers, tolerance=0.02)
