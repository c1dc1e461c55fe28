"""FastAPI over `statsmodels.formula`, written the ordinary way, with Steadfit's outputs.

statsmodels evaluates a formula as Python, so this is fit for a benchmark on loopback and nothing else.
"""

import math
from typing import Any

import pandas as pd
import statsmodels.formula.api as smf
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class OlsRequest(BaseModel):
    data: dict[str, list[float]]
    formula: str
    level: float = 0.95


@app.get("/ready")
def ready() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/fit/ols")
def fit_ols(request: OlsRequest) -> dict[str, Any]:
    frame = pd.DataFrame(request.data)
    fit = smf.ols(request.formula, frame).fit()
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
