"""POST /simulate"""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from steadfit.analyses.notices import count, level_notices
from steadfit.analyses.records import family_and_link
from steadfit.analyses.result import Plan, Result
from steadfit.data.levels import codes_of, levels_of, require_exact
from steadfit.data.population.sample import NO_UNIT_IS_DROPPED, Roles, read_sample
from steadfit.data.population.strata import strata_of
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.stats import simulation
from steadfit.stats.arrays import Integers
from steadfit.stats.least_squares import decompose
from steadfit.stats.replication import replicate
from steadfit.stats.simulation import DESIGN_METHODS, Draws, Study
from steadfit.stats.survey.methods import MethodName, method_of
from steadfit_schemas.common import Notice
from steadfit_schemas.simulation import Failure, MethodResult, SimulateRequest, SimulateResponse


def analyse(request: SimulateRequest, limits: Limits) -> Plan[Draws]:
    """Plan a Monte Carlo study of the totals on a known population."""
    limits.require_replicates(request.replicates)
    source: Table = request.population
    strata, sizes = _strata(request, source)
    members = np.bincount(strata, minlength=len(sizes))
    modelled = (sizes < members)[strata]
    if not modelled.any():
        raise Refusal(
            "invalid_sample_size", "`sample_size` draws the whole population, which leaves no error to study."
        )
    roles = Roles(variance=request.variance)
    population = read_sample(source, request.formula, roles, *family_and_link(request), limits, modelled)
    model, open_strata = population.model, np.flatnonzero(sizes < members)
    rows_by_stratum = np.split(np.argsort(strata[modelled], kind="stable"), members[open_strata].cumsum()[:-1])
    study = Study(
        population=model,
        rank=decompose(model.x).rank,
        start=simulation.population_coefficients(model),
        strata=list(zip(rows_by_stratum, sizes[open_strata].tolist(), strict=True)),
        cells=strata_of(population, population.table)[1][modelled],
        take_all=population.response.values[~modelled],
        methods=[
            DESIGN_METHODS.get(name) or method_of(cast("MethodName", name), request.threshold, request.c)
            for name in dict.fromkeys(request.methods)
            if name != "blup"
        ],
        level=request.level,
    )
    if sizes[open_strata].sum() <= study.rank:
        raise Refusal(
            "invalid_sample_size", f"`sample_size` must exceed the model's {count(study.rank, 'coefficient')}."
        )
    replication = replicate(request.seed, request.replicates, len(model.y) + int(sizes.sum()) * model.x.n_columns)
    outline = SimulateResponse(
        warnings=list(level_notices(population.coding, population.table)),
        formula=population.formula.text,
        true_total=study.true_total,
        population_size=source.n_rows,
        sample_size=int(sizes.sum()),
        replicates=replication.replicates,
        seed=replication.seed,
        results=[],
    )
    names = ["blup", *(method.name for method in study.methods)]
    run_chunk = partial(replication.run_chunk, simulation.draw, study)
    return Plan(run_chunk, range(replication.n_chunks), partial(_combine, outline, names))


def _strata(request: SimulateRequest, source: Table) -> tuple[Integers, Integers]:
    """Each unit's stratum, and each stratum's sample size."""
    if isinstance(request.sample_size, int):
        sizes, codes = {"population": request.sample_size}, np.zeros(source.n_rows, dtype=np.intp)
    else:
        name = str(request.strata)
        source.select([name]).require_complete(NO_UNIT_IS_DROPPED)
        sizes, column = request.sample_size, source.labels(name)
        require_exact(column, name, source)
        if unmatched := sorted(set(map(str, levels_of(column))) ^ set(sizes)):
            detail = (
                f"`sample_size` needs a size for each level of {quote(name)} and no other: see {quote_some(unmatched)}."
            )
            raise Refusal("invalid_sample_size", detail)
        sizes = dict(sorted(sizes.items()))  # the order of the keys must not change the draws
        codes = codes_of(column, list(sizes)).astype(np.intp)
    for (label, size), units in zip(sizes.items(), np.bincount(codes, minlength=len(sizes)).tolist(), strict=True):
        if size > units:
            raise Refusal(
                "invalid_sample_size", f"`sample_size` asks for more than the {units} units of {quote(label)}."
            )
    return codes, np.array(list(sizes.values()), dtype=np.intp)


def _combine(outline: SimulateResponse, names: list[str], chunks: list[Draws]) -> Result[SimulateResponse, None]:
    draws = simulation.merge(chunks)
    results = [
        MethodResult.model_validate(
            vars(simulation.performance(draws, index, outline.true_total))
            | {
                "method": name,
                "failed": failures.total(),
                "failures": [Failure(code=code, count=n) for code, n in failures.most_common()],
            }
        )
        for index, (name, failures) in enumerate(zip(names, draws.failures, strict=True))
    ]
    warnings = [*outline.warnings, *_notices(outline, results)]
    return Result(outline.model_copy(update={"results": results, "warnings": warnings}), None)


def _notices(outline: SimulateResponse, results: list[MethodResult]) -> Iterator[Notice]:
    if failing := [f"{result.failed} for {result.method}" for result in results if result.failed]:
        yield Notice(
            code="failed_replicates",
            message=f"Some replicates gave no total: {', '.join(failing)}. The figures leave them out, and so may "
            "flatter the method. See `failures`; a larger sample or a simpler model fails less.",
        )
    if outline.true_total == 0 or results[0].rmse == 0:
        message = "The true total or the BLUP's error is zero, so figures relative to it are null."
        yield Notice(code="nothing_to_compare", message=message)
