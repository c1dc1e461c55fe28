"""The adjusted means of a factor's levels, and Tukey's comparisons of them. R: `emmeans`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from steadfit.analyses.records import records
from steadfit.data.contrasts import nested_groups, reference_grid
from steadfit.data.formula.syntax import column_names
from steadfit.data.formula.terms import term_label
from steadfit.data.formula.variables import Variable
from steadfit.errors import Refusal, blaming, quote, quote_some
from steadfit.models.fitted import Fitted
from steadfit.stats.glm.means import adjusted_means, ratios_of
from steadfit.stats.linear.hypotheses import tukey
from steadfit_schemas.common import Notice
from steadfit_schemas.inference import AdjustedMean, Comparison

MAX_COMPARED_LEVELS = 200
MAX_CONTRAST_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Compared:
    """What `compare` adds to a fit's reply."""

    comparisons: list[Comparison]
    means: list[AdjustedMean]
    notices: list[Notice]


@blaming("compare")
def compare(model: Fitted, name: str, level: float) -> Compared:
    """Each level's adjusted mean, and the difference of each pair."""
    data, factor = model.data, _factor(model, name)
    levels, grid = data.coding.levels[factor.label], reference_grid(data.coding, factor, data.table)
    differences = tukey(model.least_squares, grid, model.covariance, level)
    pairs = zip(combinations(levels, 2), records(differences, ratios_of(differences, model.kind.link)), strict=True)
    comparisons = [Comparison(contrast=f"{later} - {earlier}", **values) for (earlier, later), values in pairs]
    by_level = zip(levels, records(adjusted_means(model.fit, grid, model.covariance, level)), strict=True)
    means = [AdjustedMean(level=label, **values) for label, values in by_level]
    return Compared(comparisons, means, list(_notices(model, factor, comparisons, means)))


def _factor(model: Fitted, name: str) -> Variable:
    levels, factors = model.data.coding.levels, model.data.coding.factors
    named = [v for v in factors if v.label == name] or [v for v in factors if set(column_names(v.expression)) == {name}]
    if not named:
        known = f"It has {quote_some(levels)}. " if levels else ""
        hint = f"{known}Write C(x) to make a number or a boolean one."
        raise Refusal("unknown_factor", f"`compare` names {quote(name)}, which is not a factor of the formula. {hint}")
    if (count := len(levels[named[0].label])) > MAX_COMPARED_LEVELS:
        detail = f"`compare` takes up to {MAX_COMPARED_LEVELS} levels, and {quote(name)} has {count}."
        raise Refusal("too_many_levels", detail, 413)
    if (count - 1) * sum(len(str(level)) for level in levels[named[0].label]) > MAX_CONTRAST_CHARACTERS:
        detail = f"The levels of {quote(name)} are too long to name every pair of them. Shorten them."
        raise Refusal("reply_too_large", detail, 413)
    return named[0]


def _notices(
    model: Fitted, factor: Variable, comparisons: list[Comparison], means: list[AdjustedMean]
) -> Iterator[Notice]:
    unknown = [row.contrast for row in comparisons if math.isnan(row.estimate or 0.0)]
    if unknown := unknown or [str(row.level) for row in means if math.isnan(row.estimate or 0.0)]:
        yield Notice(
            code="not_estimable",
            message=f"The comparisons or means {quote_some(unknown)} are null: an adjusted mean needs a cell without "
            "rows. Merge levels, or remove the interaction.",
        )
    if interactions := [term for term in model.formula.terms if factor in term and len(term) > 1]:
        nested = next(group for group in nested_groups(model.data.coding, factor, model.data.table) if factor in group)
        if crossed := [term_label(term) for term in interactions if not set(term) <= set(nested)]:
            yield Notice(
                code="interaction_averaged",
                message=f"{quote(factor.label)} is part of {quote_some(crossed)}, so its levels differ by more in some "
                "rows than in others, and `compare` gives their average. Test each case with `hypotheses`.",
            )
