"""POST /robust-total"""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.analyses.notices import alias_notices, cluster_notices, separation_notices
from steadfit.analyses.records import coefficient_records, convergence_record, family_and_link, records
from steadfit.analyses.result import Result
from steadfit.analyses.survey.notices import frame_notices, leverage_notices, spread_notices, take_all_notices
from steadfit.analyses.survey.units import editing_records, nonsampled_units, sampled_units
from steadfit.data.coding import Coding
from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.survey import survey_of
from steadfit.data.population.take_all import suspect_take_all
from steadfit.data.population.unsampled import Unsampled, read_unsampled
from steadfit.limits import Limits
from steadfit.stats.glm.covariance import model_covariance, wald_tests
from steadfit.stats.survey import totals
from steadfit.stats.survey.domains import domain_totals
from steadfit.stats.survey.methods import DEFAULT_C, Method, method_of
from steadfit_schemas.common import Notice
from steadfit_schemas.robust_total import BiasRange, DomainTotal, RobustTotalRequest, RobustTotalResponse
from steadfit_schemas.survey import Estimate

LARGE_ADJUSTMENT = 0.1


def analyse(request: RobustTotalRequest, limits: Limits) -> Result[RobustTotalResponse, Coding]:
    """Estimate a population's total, plain and robust, and those of its domains."""
    roles = Roles(
        request.id, request.domain, request.count, request.variance, request.take_all, request.cluster, request.reserved
    )
    sample = read_sample(request.sample, request.formula, roles, *family_and_link(request), limits)
    unsampled = read_unsampled(sample, request.frame)
    fit = totals.fit_plain(sample.model)
    plain = totals.checked_predictor(survey_of(sample, unsampled, fit.qr), fit)
    predictors = totals.with_method(plain, method_of(request.method, request.threshold, request.c))
    overall = totals.overall_total(predictors, request.level)
    suspects = suspect_take_all(sample, fit)
    units = sampled_units(sample, fit, overall)
    domains = None if request.domain is None else _domains(unsampled, predictors, overall, request.level)
    used = predictors.robust or fit
    response = RobustTotalResponse(
        warnings=[
            *take_all_notices(sample, suspects),
            *_notices(sample, unsampled, predictors, overall),
            *_zero_notices(overall.estimates, domains or []),
        ],
        formula=sample.formula.text,
        total=Estimate(**vars(overall.estimates.total)),
        blup=Estimate(**vars(overall.estimates.blup)),
        method=request.method,
        threshold=overall.treatment.threshold,
        sample_size=sample.table.n_rows,
        population_size=sample.table.n_rows + int(plain.frame.domains.size.sum()),
        observed_total=plain.survey.observed.sum(),
        event=sample.response.event,
        conditional_bias=BiasRange(min=overall.plain.biases.min(), max=overall.plain.biases.max()),
        influential=editing_records(units, suspects, overall.estimates.blup.estimate),
        domains=domains,
        coefficients=coefficient_records(
            sample.coding, wald_tests(used, model_covariance(used), request.level), used.model.link
        ),
        convergence=convergence_record(used.convergence),
        units=units,
        nonsampled_units=nonsampled_units(sample, request.frame, unsampled, fit) if request.include else None,
    )
    return Result(response, sample.coding)


def _domains(
    unsampled: Unsampled, predictors: totals.RobustPredictor, overall: totals.OverallTotal, level: float
) -> list[DomainTotal]:
    labels = unsampled.domains.levels
    sampled = np.bincount(unsampled.domains.sample, minlength=len(labels)).tolist()
    pairs, sizes = domain_totals(predictors, overall, level), predictors.plain.frame.domains.size.tolist()
    # One validation builds a domain's nested records, which is cheaper than building each.
    return [
        DomainTotal.model_validate(
            {"domain": label, "sample_size": n, "population_size": n + int(rest), "blup": blup, "total": total}
        )
        for label, n, rest, blup, total in zip(
            labels, sampled, sizes, records(pairs.blup), records(pairs.total), strict=True
        )
    ]


def _zero_notices(overall: totals.TotalPair[float], domains: list[DomainTotal]) -> Iterator[Notice]:
    values = [overall.blup.estimate, overall.total.estimate]
    values += [part.estimate for domain in domains for part in (domain.blup, domain.total)]
    if 0 in values:
        yield Notice(code="zero_estimate", message="An estimate is zero, as an empty domain's is, so its `cv` is null.")


def _method_notices(method: Method, overall: totals.OverallTotal) -> Iterator[Notice]:
    clipped, blup, total = overall.treatment.treated.mean(), overall.estimates.blup, overall.estimates.total
    if method.name == "huber" and clipped > 0.5:
        yield Notice(
            code="threshold_too_low",
            message=f"The `threshold` clips {clipped:.0%} of the sample, not a few outliers. It is in the total's "
            "units, not in standard deviations: take the one that `minmax` reports.",
        )
    if method.name in DEFAULT_C and clipped > 0.5:
        yield Notice(
            code="threshold_too_low",
            message=f"`c` clips {clipped:.0%} of the sample, not a few outliers, which biases the total. Either `c` "
            "is small or the response varies more than its family allows: raise it, or use `minmax`.",
        )
    gap = abs(total.estimate - blup.estimate)
    if method.name in DEFAULT_C and gap > LARGE_ADJUSTMENT * abs(blup.estimate) > 0 and gap > blup.std_error / 2:
        yield Notice(
            code="large_adjustment",
            message=f"The method {method.name} moves the total by {gap / abs(blup.estimate):.0%}. That is right only "
            "if the treated units are errors or one of a kind. If the population has others like them, use `minmax`.",
        )


def _notices(
    sample: Sample, unsampled: Unsampled, predictors: totals.RobustPredictor, overall: totals.OverallTotal
) -> Iterator[Notice]:
    plain, blup = predictors.plain, overall.estimates.blup
    fit, sums = plain.sample.fit, plain.frame.domains
    yield from alias_notices(sample.coding, fit.qr)
    yield from separation_notices(predictors.robust or fit)
    yield from frame_notices(sample, unsampled, plain.survey, fit, blup.estimate)
    if sample.model.is_linear and sample.roles.variance is None:
        yield from spread_notices(sample, plain.sample.residuals)
    if plain.survey.clusters is not None:
        yield from cluster_notices(int(plain.survey.clusters.max()) + 1)
    yield from leverage_notices(sample, plain.alone)
    if math.isnan(blup.std_error):
        yield Notice(
            code="saturated_model",
            message="The model has as many coefficients as sampled units, so standard errors and intervals are "
            "null. Use fewer terms.",
        )
    elif not plain.sample.dispersions.any() and sums.size.any():
        yield Notice(
            code="perfect_fit",
            message="Every residual is zero, so the total looks certain, whatever the unsampled units hold. Check "
            "that the response varies, and that no term is computed from it.",
        )
    yield from _method_notices(predictors.method, overall)
    if plain.predicts_negative:
        yield Notice(
            code="negative_prediction",
            message="No sampled response is negative, yet the model predicts a negative sum for the unsampled units "
            "of the population or of a domain. Each total is kept at or above its observed part. Use the ratio model "
            "`y ~ 0 + x`, or a log link.",
        )
    if overall.bounded:
        yield Notice(
            code="total_bounded",
            message="A total fell outside the range that the sample leaves possible, and was moved to "
            "that range's end. Check the units of the editing list.",
        )
