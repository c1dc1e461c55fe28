"""POST /robust-total"""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.unsampled import Unsampled, blocks_of, read_unsampled
from steadfit.errors import quote_some
from steadfit.jobs.glm_parts import convergence_record, family_and_link, glm_coefficients, separation_notices
from steadfit.jobs.parts import alias_notices
from steadfit.jobs.survey_notices import Remedies, frame_notices, spread_notices
from steadfit.jobs.survey_units import editing_list, nonsampled_units, sampled_units
from steadfit.stats.survey import totals
from steadfit.stats.survey.blup import sensitivity
from steadfit.stats.survey.methods import DEFAULT_C, Method, MethodName
from steadfit.stats.survey.remainder import sum_remainder
from steadfit_schemas.common import Notice
from steadfit_schemas.robust_total import (
    BiasRange,
    DomainTotal,
    RobustTotalRequest,
    RobustTotalResponse,
    WithTotalOptions,
)
from steadfit_schemas.survey import Estimate

REMEDIES = Remedies(
    sampling="Put the design's strata in the formula, as in `y ~ 0 + x:stratum`, and mark units sampled with "
    "certainty as `take_all`.",
    extrapolation="Survey them, as `take_all` units.",
    spread="Name that column as `variance`.",
)


def robust_total(request: RobustTotalRequest) -> RobustTotalResponse:
    roles = Roles(request.id, request.domain, request.count, request.variance, request.take_all)
    sample = read_sample(request.sample, request.formula, roles, *family_and_link(request))
    unsampled = read_unsampled(sample, request.frame)
    predictors = _predictors(sample, unsampled, method_of(request.method, request))
    overall = totals.overall_total(predictors, request.level)
    fit = predictors.sample.fit
    units = sampled_units(sample, fit, overall)
    domains = None if request.domain is None else _domains(unsampled, predictors, overall, request.level)
    return RobustTotalResponse(
        warnings=[*_notices(sample, unsampled, predictors, overall), *_zero_notices(overall.estimates, domains or [])],
        formula=sample.formula.text,
        total=Estimate(**vars(overall.estimates.total)),
        blup=Estimate(**vars(overall.estimates.blup)),
        method=request.method,
        threshold=overall.treatment.threshold,
        sample_size=sample.table.n_rows,
        population_size=sample.table.n_rows + int(predictors.remainder.size.sum()),
        observed_total=predictors.observed.sum(),
        event=sample.response.event,
        conditional_bias=BiasRange(min=overall.plain.biases.min(), max=overall.plain.biases.max()),
        influential=editing_list(units, overall.estimates.blup.estimate),
        domains=domains,
        coefficients=glm_coefficients(sample.coding, predictors.robust or fit, request.level),
        convergence=convergence_record((predictors.robust or fit).convergence),
        units=units,
        nonsampled_units=nonsampled_units(sample, request.frame, unsampled, fit) if request.include else None,
    )


def method_of(name: MethodName, options: WithTotalOptions) -> Method:
    threshold = math.nan if options.threshold is None else options.threshold
    return Method(name, threshold, options.c or DEFAULT_C.get(name, math.nan))


def _predictors(sample: Sample, unsampled: Unsampled, method: Method) -> totals.Predictors:
    fit = totals.fit_plain(sample.model)
    robust = totals.fit_for(method, fit)
    n_domains = len(unsampled.domains.levels)
    remainders = sum_remainder(
        sample.model,
        [fit.coefficients] if robust is None else [fit.coefficients, robust.coefficients],
        (block for _, block in blocks_of(sample, fit.factor, unsampled.parts)),
        n_domains,
    )
    observed = np.bincount(unsampled.domains.sample, sample.response.values, n_domains).astype(np.float64)
    totals.require_possible(sample.model.family, remainders[0], observed)
    return totals.Predictors(sensitivity(fit), remainders[0], method, robust, remainders[-1], observed)


def _domains(
    unsampled: Unsampled, predictors: totals.Predictors, overall: totals.Overall, level: float
) -> list[DomainTotal]:
    labels = unsampled.domains.levels
    sampled = np.bincount(unsampled.domains.sample, minlength=len(labels)).tolist()
    pairs = totals.domain_totals(predictors, overall, level)
    return [
        DomainTotal(
            domain=label,
            sample_size=n,
            population_size=n + int(rest),
            blup=Estimate(**vars(pair.blup)),
            total=Estimate(**vars(pair.total)),
        )
        for label, n, rest, pair in zip(labels, sampled, predictors.remainder.size, pairs, strict=True)
    ]


def _zero_notices(overall: totals.Pair, domains: list[DomainTotal]) -> Iterator[Notice]:
    values = [overall.blup.estimate, overall.total.estimate]
    values += [part.estimate for domain in domains for part in (domain.blup, domain.total)]
    if 0 in values:
        yield Notice(code="zero_estimate", message="An estimate is zero, as an empty domain's is, so its `cv` is null.")


def _predicts_negative(predictors: totals.Predictors) -> bool:
    rounding = 1e-9 * predictors.sample.fit.model.y.max() * predictors.remainder.size
    return bool((predictors.remainder.fitted < -rounding).any())


def _notices(
    sample: Sample, unsampled: Unsampled, predictors: totals.Predictors, overall: totals.Overall
) -> Iterator[Notice]:
    fit, blup = predictors.sample.fit, overall.estimates.blup
    yield from alias_notices(sample.coding, fit.factor)
    yield from separation_notices(predictors.robust or fit)
    yield from frame_notices(sample, unsampled, fit.factor, fit.coefficients, blup.estimate, REMEDIES)
    if sample.model.is_linear and sample.roles.variance is None:
        yield from spread_notices(sample, predictors.sample.residuals, REMEDIES)
    if (alone := (predictors.sample.leverage == 1) & (np.abs(overall.plain.extra_weights) > 1e-9)).any():
        rows = quote_some(sample.table.row_numbers()[sample.modelled][alone])
        yield Notice(
            code="leverage_one",
            message=f"The sample's rows {rows} have leverage 1, as the only unit of a stratum has. Their bias is "
            "zero by construction, so an outlier among them goes untreated. Merge such strata.",
        )
    if math.isnan(blup.std_error):
        yield Notice(
            code="saturated_model",
            message="The model has as many coefficients as sampled units, so standard errors and intervals are "
            "null. Use fewer terms.",
        )
    elif predictors.sample.dispersion == 0 and predictors.remainder.size.any():
        yield Notice(
            code="perfect_fit",
            message="Every residual is zero, so the total looks certain, whatever the unsampled units hold. Check "
            "that the response varies, and that no term is computed from it.",
        )
    if predictors.method.name == "huber" and overall.treatment.treated.mean() > 0.5:
        yield Notice(
            code="threshold_too_low",
            message=f"The `threshold` clips {overall.treatment.treated.mean():.0%} of the sample, not a few outliers. "
            "It is in the total's units, not in standard deviations: take the one that `minmax` reports.",
        )
    if predictors.robust is not None and overall.treatment.treated.mean() > 0.5:
        yield Notice(
            code="threshold_too_low",
            message=f"`c` clips {overall.treatment.treated.mean():.0%} of the sample, not a few outliers, which biases "
            "the total. Either `c` is small or the response varies more than its family allows: raise it, or "
            "use `minmax`.",
        )
    if sample.model.is_linear and sample.model.y.min() >= 0 and _predicts_negative(predictors):
        yield Notice(
            code="negative_prediction",
            message="No sampled response is negative, yet the model predicts a negative sum for the unsampled units "
            "of the population or of a domain. Use the ratio model `y ~ 0 + x`, or a log link.",
        )
    if overall.bounded:
        yield Notice(
            code="total_bounded",
            message="The robust total fell outside the range that the sample leaves possible, and was moved to "
            "that range's end. Check the units of the editing list.",
        )
