"""Linear fits, influence, selection, prediction and the spline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from benchmarks.contest import Bench, Contest, estimates_and_errors, run
from benchmarks.data import Columns, linear_table, with_factor
from benchmarks.timing import Result

R_TABLE = "c(coef(summary(lm(y ~ ., d)))[, 1:2])"


def compare(bench: Bench) -> Iterator[Result]:
    for contest in (_tall, _many_levels, _influence, _backward, _prediction, _spline):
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
    return Contest("Linear fit, 1,000,000 x 50", 5, "fit_ols", _request(bench, table), estimates_and_errors, peers)


def _many_levels(bench: Bench) -> Contest:
    table = with_factor(linear_table(200_000, 10), 500)
    frame = pd.DataFrame(table)

    def statsmodels() -> list[float]:
        fit = smf.ols("y ~ " + " + ".join(list(table)[1:]), frame).fit()
        order = sorted(fit.params.index, key=lambda name: name.startswith("g["))  # it puts factors first
        return [*fit.params[order], *fit.bse[order]]

    peers = {"statsmodels": statsmodels, "R `lm`": lambda: bench.r.value(R_TABLE)}
    case = "Linear fit, 200,000 x 10 and a factor of 500 levels"
    return Contest(case, 10, "fit_ols", _request(bench, table), estimates_and_errors, peers)


def _influence(bench: Bench) -> Contest:
    code = 'unname(colSums(abs(influence.measures(lm(y ~ ., d))$infmat[, c("dfb.x1", "dffit", "cook.d")])))'

    def answer(reply: Any) -> list[float]:
        columns = (reply.dfbetas["x1"], reply.observations.dffits, reply.observations.cooks_distance)
        return [float(np.abs(column).sum()) for column in columns]

    request = _request(bench, linear_table(200_000, 20), include=["dfbetas"])
    peers = {"R `influence.measures`": lambda: bench.r.value(code)}
    return Contest("Influence measures and all tests, 200,000 x 20", 5, "diagnose", request, answer, peers)


def _backward(bench: Bench) -> Contest:
    request = _request(bench, linear_table(10_000, 40, correlation=0.5, n_active=12), method="backward")
    peers = {"R `step`": lambda: bench.r.value('labels(terms(step(lm(y ~ ., d), direction = "backward", trace = 0)))')}
    return Contest("Backward selection, 10,000 x 40", 100, "select_terms", request, lambda r: r.selected.terms, peers)


def _prediction(bench: Bench) -> Contest:
    table = linear_table(200_000, 20)
    request = _request(bench, table, new_data=table)
    peers = {"R `predict.lm`": lambda: bench.r.value('sum(predict(lm(y ~ ., d), d, interval = "prediction")[, "upr"])')}
    case = "Fit and prediction intervals, 200,000 x 20"
    return Contest(case, 2, "predict_interval", request, lambda r: float(r.predictions.prediction_high.sum()), peers)


def _spline(bench: Bench) -> Contest:
    """SciPy's `make_smoothing_spline` is no peer here: at this size it stops, calling the problem ill-posed."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 100_000)
    request = _request(bench, {"y": 5 + np.sin(x) + rng.normal(0, 0.2, len(x)), "x": x}, at=[2.0, 5.0, 8.0])
    peers = {
        "R `smooth.spline`": lambda: bench.r.value("predict(smooth.spline(d$x, d$y, all.knots = TRUE), c(2, 5, 8))$y")
    }
    # R's search ends at a bound, far short of the GCV minimum, so the curves agree only to within their noise.
    case = "Smoothing spline with GCV, 100,000 rows"
    return Contest(case, 2, "smooth", request, lambda reply: reply.curve.fitted.tolist(), peers, tolerance=0.02)
