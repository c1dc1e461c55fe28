"""What a model-based total says of each unit, sampled or not."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, expand_to_rows
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey.totals import OverallTotal
from steadfit.stats.survey.unsampled import Block, predict_block


@dataclass(frozen=True)
class SampledValues:
    """One entry per sampled unit. A take-all unit has no fitted value, a weight of 1, and no bias."""

    fitted: Floats
    weight: Floats  # the BLUP's slope in the unit's response
    conditional_bias: Floats
    robust_conditional_bias: Floats  # that of the robust total; NaN for a method that does not clip biases
    treated: Booleans
    adjusted_value: Floats  # responses that give the robust total under those weights; NaN if there are none


@dataclass(frozen=True)
class UnsampledValues:
    """One entry per unsampled unit."""

    fitted: Floats
    conditional_bias: Floats  # its prediction's error; NaN where its response is not known


def sampled_values(fit: Fit, overall: OverallTotal, observed: Floats, modelled: Booleans) -> SampledValues:
    """Each sampled unit's weight, bias and treatment. The `fit` is to those of the `observed` that are `modelled`."""
    biases, undefined = expand_to_rows(overall.plain.biases, modelled, fill=0.0), np.full(len(observed), np.nan)
    shift = overall.estimates.total.estimate - overall.estimates.blup.estimate
    adjusted = _adjusted_values(fit.model.y, overall)
    return SampledValues(
        fitted=expand_to_rows(fit.mu, modelled),
        weight=1 + expand_to_rows(overall.plain.extra_weights, modelled, fill=0.0),
        conditional_bias=biases,
        robust_conditional_bias=undefined if np.isnan(overall.treatment.threshold) else biases + shift,
        treated=expand_to_rows(overall.treatment.treated.astype(np.float64), modelled, fill=0.0) > 0,
        adjusted_value=undefined
        if adjusted is None
        else np.where(modelled, expand_to_rows(adjusted, modelled), observed),
    )


def unsampled_values(fit: Fit, blocks: Iterable[Block], known: Floats) -> UnsampledValues:
    """Predict each unit, of which the blocks have a row each. `known` is its response, or NaN."""
    fitted = np.concatenate([np.zeros(0), *(predict_block(fit.model, fit.coefficients, block)[1] for block in blocks)])
    return UnsampledValues(fitted, fitted - known)


def _adjusted_values(y: Floats, overall: OverallTotal) -> Floats | None:
    plain, cuts = overall.plain, overall.treatment.cuts
    weighted = plain.extra_weights * y
    linear = abs(weighted.sum() - plain.predicted) <= 1e-8 * np.abs(weighted).sum()
    weights = np.where(overall.treatment.treated, 1 + plain.extra_weights, 1.0)
    if cuts is None or overall.bounded or not linear or not weights.all():
        return None
    return y - cuts / weights
