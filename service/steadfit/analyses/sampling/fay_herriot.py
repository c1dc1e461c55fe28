"""POST /fay-herriot"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit.analyses.notices import alias_notices, count, level_notices
from steadfit.analyses.records import coefficient_records
from steadfit.analyses.result import Result
from steadfit.analyses.sampling.publication import estimate_records
from steadfit.data.coding import Coding
from steadfit.data.design import build_matrix, offset_of, require_room
from steadfit.data.formula.parser import parse_formula
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.syntax import Name
from steadfit.data.levels import UNSEEN, Level, codes_of, values_of
from steadfit.data.magnitude import check_magnitude
from steadfit.data.observations import observe
from steadfit.data.population.ids import unique_ids
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote_some
from steadfit.limits import Limits
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.least_squares import decompose
from steadfit.stats.linear.prediction import estimable
from steadfit.stats.sampling import fay_herriot
from steadfit.stats.survey.estimate import support_of
from steadfit_schemas.common import Notice
from steadfit_schemas.fay_herriot import AreaVariance, FayHerriotRequest, FayHerriotResponse, ModelledArea

EVERY_AREA = "Every area needs its name and its predictors; only its direct estimate may be missing."


def analyse(request: FayHerriotRequest, limits: Limits) -> Result[FayHerriotResponse, Coding]:
    """Fit the area-level model to the areas that have a direct estimate, and predict them all."""
    if not isinstance(left := parse_formula(request.formula)[0], Name):
        raise Refusal("transformed_response", "The formula's left side must be the bare column of direct estimates.")
    _check_direct(request.data, left.name, request.sampling_variance)
    areas = _areas(request, left.name)
    formula = read_formula(request.formula, areas, request.reserved)
    rows = areas.select(formula.predictor_columns)
    rows.require_complete(EVERY_AREA)
    direct, variances = areas.numbers(left.name), areas.numbers(request.sampling_variance)
    data = observe(areas, formula, None, limits, [request.sampling_variance])
    if data.table.n_rows <= decompose(data.x).rank:
        detail = f"{count(data.table.n_rows, 'direct estimate')} leave no residual under this formula. Use fewer terms."
        raise Refusal("too_few_areas", detail)
    used = np.where(np.isnan(variances), np.nan, direct)
    sampled = ~np.isnan(used)
    reml = request.estimation == "reml"
    model = fay_herriot.fit_direct(data.x, used[sampled], data.offset, variances[sampled], reml=reml)
    require_room(data.coding, rows, limits)
    x, qr = build_matrix(data.coding, rows, data.x.centre), model.fit.qr
    if not (determined := estimable(qr, x)).all():
        complaint = "cannot be predicted: it rests on a coefficient that the sampled areas do not determine."
        rows.refuse_rows(~determined, "not_estimable", left.name, complaint)
    found = fay_herriot.predict_areas(model, x, offset_of(formula, rows), used, variances)
    support = support_of(direct[~np.isnan(direct)])
    names = range(areas.n_rows) if request.domain is None else values_of(areas.labels(request.domain))
    pairs = (direct, variances), (found.estimates, found.mse)
    columns = (estimate_records(fay_herriot.normal_intervals(*pair, support, request.level)) for pair in pairs)
    response = FayHerriotResponse(
        warnings=[
            *level_notices(data.coding, rows),
            *alias_notices(data.coding, qr),
            *_notices(model, list(names), direct, variances, found.estimates < support.lowest),
        ],
        formula=formula.text,
        variance_components=AreaVariance(area=model.area_variance),
        coefficients=coefficient_records(data.coding, fay_herriot.coefficient_tests(model, request.level)),
        domains=[
            ModelledArea(domain=name, direct=given, shrinkage=shrinkage, eblup=predicted)
            for name, shrinkage, given, predicted in zip(names, found.shrinkage.tolist(), *columns, strict=True)
        ],
    )
    return Result(response, data.coding)


def _areas(request: FayHerriotRequest, response: str) -> Table:
    """`data`; or `predictors`, with each area's direct estimate and variance beside its own columns."""
    tables: list[Table] = [table for table in (request.data, request.predictors) if table is not None]
    for table in tables if request.domain else ():
        table.select([str(request.domain)]).require_complete(EVERY_AREA)
        unique_ids(table, str(request.domain))
    if request.predictors is None:
        return tables[0]
    (data, areas), name = tables, str(request.domain)
    places = codes_of(data.labels(name), values_of(areas.labels(name)))
    if (absent := places == UNSEEN).any():
        data.refuse_rows(absent, "id_not_in_population", name, "names an area that `predictors` lacks. Add its row.")
    columns = dict(areas.columns)
    for moved in (response, request.sampling_variance):
        columns.pop(areas.find(moved) or moved, None)
        columns[moved] = Numbers(values := np.full(areas.n_rows, np.nan))
        values[places] = data.numbers(moved)
    return replace(areas, columns=columns)


def _check_direct(data: Table, name: str, variance: str) -> None:
    direct, variances = data.numbers(name), data.numbers(variance)
    if (negative := variances < 0).any():
        data.refuse_rows(negative, "invalid_variance", variance, "is negative, which no variance is.")
    for label, values in ((name, direct), (variance, variances)):
        check_magnitude(np.nan_to_num(values), label, data)


def _notices(
    model: fay_herriot.AreaFit, names: list[Level], direct: Floats, variances: Floats, impossible: Booleans
) -> Iterator[Notice]:
    def named(areas: Booleans) -> str:
        return quote_some(names[area] for area in np.flatnonzero(areas))

    if model.area_variance == 0:
        message = "The areas' variance is estimated as zero, so the estimates are the regression's, and their errors"
        yield Notice(code="no_area_variance", message=f"{message} may be too small.")
    if fay_herriot.variance_follows_estimate(model, variances[~np.isnan(variances + direct)]):
        yield Notice(
            code="variance_follows_estimate",
            message="The higher a direct estimate, the larger its variance, as is usual for skewed data. The low ones "
            "then weigh most, and every area comes out too low. Use smoothed variances, such as the pooled ones of "
            "/survey-estimate's `areas`.",
        )
    if unused := named(np.isnan(variances) & ~np.isnan(direct)):
        message = f"The direct estimates of {unused} have no variance, so they give way to the regression's."
        yield Notice(code="missing_variance", message=message)
    if exact := named((variances == 0) & ~np.isnan(direct)):
        yield Notice(
            code="zero_variance",
            message=f"The direct estimates of {exact} have a variance of 0, so they are kept as exact. If that "
            "comes of a small sample and not of a census, make it null, or smooth the variances first.",
        )
    if negative := named(impossible):
        message = f"The estimates of {negative} are negative, though no direct one is. Check the formula's shape."
        yield Notice(code="negative_prediction", message=message)
