"""The warnings of /survey-estimate."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from steadfit.analyses.notices import FEW_CLUSTERS, count, label_notices
from steadfit.analyses.sampling.publication import CellEstimates
from steadfit.data.sampling.labels import Crossing
from steadfit.data.table import Table
from steadfit.errors import quote, quote_some
from steadfit.stats.arrays import Booleans
from steadfit.stats.sampling import checks
from steadfit.stats.sampling.estimates import TreatedVariable
from steadfit.stats.sampling.variance import Weighting
from steadfit_schemas.common import Notice
from steadfit_schemas.survey_estimate import WeightedUnits


def design_notices(
    table: Table, weighting: Weighting, strata: Crossing, crossings: Sequence[Crossing]
) -> Iterator[Notice]:
    """Warn of doubtful labels, and of weights that do not suit the design."""
    design, weights = weighting.design, weighting.weights
    named = {name: set(levels) for each in (strata, *crossings) for name, levels in each.columns.items()}
    yield from label_notices({quote(name): sorted(levels, key=str) for name, levels in named.items()}, table)
    if (negative := weights < 0).any():
        yield Notice(
            code="negative_weights",
            message=f"Calibration made {count(int(negative.sum()), 'weight')} negative, as in row "
            f"{negative.argmax()}, so a domain's total can be too. Use the method raking, or give `bounds`.",
        )
    if checks.is_rescaled(design):
        message = "Many weights are below 1, as if they had been rescaled. Totals are then too small, and no unit with "
        yield Notice(
            code="rescaled_weights", message=f"{message}such a weight is treated. Send 1 over each probability."
        )
    elif (certain := checks.unmarked_take_all(design)).any():
        yield Notice(
            code="take_all_unmarked",
            message=f"Every weight is 1 in {_strata(strata, certain)}, which still adds to the standard errors, as "
            "in R. If it is take-all, give `stratum_size`.",
        )
    if (ratios := checks.size_mismatches(design)).any():
        yield Notice(
            code="weights_miss_size",
            message=f"In {_strata(strata, ratios > 0)}, the weights sum to {ratios[ratios > 0][0]:.2g} times the "
            "`stratum_size`. Unless probabilities were unequal, check both, and that `cluster` is named.",
        )
    if (partial := checks.second_stage_ignored(design)).any():
        yield Notice(
            code="second_stage_ignored",
            message=f"In {_strata(strata, partial)}, many clusters were drawn, and then only some of their rows. "
            "The correction for `stratum_size` takes out that second variance too. Leave it out for safe errors.",
        )
    if design.clusters is not None and design.df < FEW_CLUSTERS and not (design.factors == 0).all():
        message = f"The clusters leave only {count(design.df, 'degree')} of freedom, so standard errors are noisy."
        yield Notice(code="few_clusters", message=message)


def treatment_notices(values: Mapping[str, TreatedVariable], units: WeightedUnits | None) -> Iterator[Notice]:
    """Say where the weights file is to be used in another way than usual."""
    if sized := quote_some(name for name, y in values.items() if y.counts is not None):
        yield Notice(
            code="treated_for_size",
            message=f"For {sized}, units were treated mostly for their weight or their number of rows, and not for odd "
            "values. Their robust means divide by `weight` times `adjusted_count`, not by `weight` alone.",
        )
    if units and (
        zeros := quote_some(name for name, column in units.robust_weight.items() if not np.isfinite(column).all())
    ):
        message = f"A zero of {zeros} was adjusted, which no weight can do, so its `robust_weight` is null"
        yield Notice(code="zero_adjusted", message=f"{message}. Use `weight` times `adjusted_value`.")


def estimate_notices(figures: Sequence[CellEstimates]) -> Iterator[Notice]:
    """Say why some estimates or intervals are null."""

    def cells(faulty: Callable[[CellEstimates], Booleans]) -> str:
        found = ((figure, int(cell)) for figure in figures for cell in np.flatnonzero(faulty(figure))[:6])
        return quote_some(dict.fromkeys(figure.crossing.label(cell) or "overall" for figure, cell in found))

    if undefined := cells(
        lambda figure: ~np.isfinite(figure.estimates.plain.estimate + figure.estimates.robust.estimate)
    ):
        yield Notice(code="not_estimable", message=f"Some figures are null in {undefined}, as they divide by zero.")
    if lonely := cells(lambda figure: figure.estimates.unsure):
        yield Notice(
            code="single_unit_domain",
            message=f"The domains {lonely} have one sampled unit or cluster. The standard error of a mean or ratio is "
            "then 0, as in R, which means nothing, so its CV and interval are null. Merge them, or see /fay-herriot.",
        )


def _strata(strata: Crossing, which: Booleans) -> str:
    labels = map(strata.label, np.flatnonzero(which).tolist())
    return f"the stratum {quote_some(labels)}" if strata.names else "the sample"
