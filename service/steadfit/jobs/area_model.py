"""The mixed model of a /small-area request, fitted, with its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit.data.design import check_size
from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Unsampled, blocks_of
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Floats, Integers, row_squares
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.least_squares import factorise
from steadfit.stats.mixed.areas import area_order, by_area
from steadfit.stats.mixed.generalised import GeneralisedPredictor
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.nested_error import design_of
from steadfit.stats.mixed.predictor import Prediction
from steadfit.stats.survey.remainder import Block, sum_remainder
from steadfit.stats.survey.totals import fit_plain, require_possible
from steadfit_schemas.small_area import SmallAreaRequest


@dataclass(frozen=True)
class AreaModel:
    predictor: LinearPredictor | GeneralisedPredictor
    prediction: Prediction
    pooled: GlmFit  # without area effects, in the sample's own order
    basis: Floats  # (p, r): the design's coefficients from the predictor's
    order: Integers  # the sample's rows, by area
    observed: Floats  # (d,): the sum of each area's sampled responses
    unsampled: Floats  # (d,): the number of its other units
    alone: Integers  # the sample's rows of leverage 1 on which predictions rest


def fit_areas(request: SmallAreaRequest, sample: Sample, population: Unsampled) -> AreaModel:
    pooled, codes, n_areas = fit_plain(sample.model), population.domains.sample, len(population.domains.levels)
    _require_identified(request, pooled, np.bincount(codes))
    check_size(sample.table.n_rows, pooled.factor.rank, sample.table)
    order = area_order(codes, n_areas)
    model = sample.model.take(order)
    factor = pooled.factor if model.is_linear else factorise(model.x, pooled.factor.kept)
    areas = by_area(model.x.dot(factor.root), codes[order], n_areas)
    observed = areas.sums(model.y)
    blocks: Iterator[Block] = (block for _, block in blocks_of(sample, factor, population.parts))
    predictor: LinearPredictor | GeneralisedPredictor
    if model.is_linear:  # with no coefficients, the predicted sums are those of the offset
        [sums] = sum_remainder(model, [np.zeros_like(pooled.coefficients)], blocks, n_areas)
        totals, reml = sums.gradient @ factor.root, request.estimation == "reml"
        predictor = LinearPredictor(
            design_of(areas), model.offset, sums.size, totals, sums.fitted, request.method, reml
        )
    else:
        start = factor.triangle @ pooled.coefficients
        predictor = GeneralisedPredictor(areas, model, factor.root, list(blocks), start, request.method)
        sums = predictor.remainder(start, np.zeros(n_areas))
        require_possible(model.family, sums, observed)
    prediction = predictor.predict(model.y, explain=True)
    alone = np.flatnonzero(row_squares(areas.x) > 1 - 1e-9)
    alone = alone[np.abs(areas.x[alone] @ (sums.gradient.sum(axis=0) @ factor.root)) > 1e-6]
    return AreaModel(predictor, prediction, pooled, factor.root, order, observed, sums.size, np.sort(order[alone]))


def _require_identified(request: SmallAreaRequest, pooled: GlmFit, sizes: Integers) -> None:
    if not pooled.factor.rank:
        raise Refusal("invalid_formula", "A small-area model needs an intercept or a predictor.")
    # A count varies as its mean says, so one per area will do. Other responses need two to tell area from unit.
    if np.count_nonzero(sizes) < 2 or (sizes.max() < 2 and request.family != "poisson"):
        raise Refusal(
            "too_few_areas",
            f"To tell variation between areas from that within them, `sample` needs two levels of "
            f"{quote(request.domain)}, and two units in one of them. Otherwise use /robust-total with `domain`.",
        )
