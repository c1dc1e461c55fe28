"""FastAPI over `statsmodels.formula`, written the ordinary way, with Steadfit's outputs.

statsmodels evaluates a formula as Python, so this is fit for a benchmark on loopback and nothing else.
"""

import math
from typing import Annotated, Any

import pandas as pd
import statsmodels.formula.api as smf
from fastapi import FastAPI, Form, UploadFile
from pydantic import BaseModel

app = FastAPI()


class Options(BaseModel):
    formula: str
    weights: str | None = None
    level: float = 0.95


class ByColumn(Options):
    data: dict[str, list[Any]]


class ByRecord(Options):
    data: list[dict[str, Any]]


@app.get("/ready")
def ready() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/fit/ols")
def by_column(request: ByColumn) -> dict[str, Any]:
    return fit_ols(pd.DataFrame(request.data), request)


@app.post("/records")
def by_record(request: ByRecord) -> dict[str, Any]:
    return fit_ols(pd.DataFrame(request.data), request)


@app.post("/file")
def from_file(
    data: UploadFile, formula: Annotated[str, Form()], weights: Annotated[str | None, Form()] = None
) -> dict[str, Any]:
    read = pd.read_csv if str(data.filename).endswith(".csv") else pd.read_parquet
    return fit_ols(read(data.file), Options(formula=formula, weights=weights))


def fit_ols(frame: pd.DataFrame, request: Options) -> dict[str, Any]:
    weights = request.weights
    fit = (
        smf.ols(request.formula, frame) if weights is None else smf.wls(request.formula, frame, weights=frame[weights])
    ).fit()
    interval = fit.conf_int(1 - request.level)
    columns = {
        "term": fit.params.index,
        "estimate": fit.params,
        "std_error": fit.bse,
        "statistic": fit.tvalues,
        "p_value": fit.pvalues,
        "conf_low": interval[0],
        "conf_high": interval[1],
    }
    return {
        "warnings": [],
        "formula": request.formula,
        "coefficients": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "summary": {
            "n_obs": int(fit.nobs),
            "n_dropped": len(frame) - int(fit.nobs),
            "rank": int(fit.model.rank),
            "df_model": int(fit.df_model),
            "df_residual": int(fit.df_resid),
            "sigma": math.sqrt(fit.scale),
            "sigma_ml": math.sqrt(fit.ssr / fit.nobs),
            "r_squared": fit.rsquared,
            "adj_r_squared": fit.rsquared_adj,
            "f_statistic": fit.fvalue,
            "f_p_value": fit.f_pvalue,
            "ss_total": fit.centered_tss,
            "ss_regression": fit.ess,
            "ss_error": fit.ssr,
            "log_likelihood": fit.llf,
            # Steadfit, like R, counts sigma as a parameter.
            "aic": fit.info_criteria("aic", dk_params=1),
            "bic": fit.info_criteria("bic", dk_params=1),
        },
    }
