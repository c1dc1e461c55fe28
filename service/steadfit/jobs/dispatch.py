"""Which function does each operation."""

from collections.abc import Callable
from typing import Any

from steadfit.jobs.columns import describe_table
from steadfit.jobs.diagnostics import diagnose
from steadfit.jobs.glm import fit_glm
from steadfit.jobs.ols import fit_ols
from steadfit.jobs.plan import Plan
from steadfit.jobs.prediction import predict_interval
from steadfit.jobs.robust_total import robust_total
from steadfit.jobs.selection import select_terms
from steadfit.jobs.simulation import simulate
from steadfit.jobs.small_area import small_area
from steadfit.jobs.smoothing import smooth
from steadfit_schemas.common import Response

# Each is named after its operation's id.
JOBS: dict[str, Callable[[Any], Response | Plan[Any]]] = {
    job.__name__: job
    for job in (
        fit_ols,
        diagnose,
        select_terms,
        predict_interval,
        smooth,
        fit_glm,
        robust_total,
        small_area,
        simulate,
        describe_table,
    )
}
