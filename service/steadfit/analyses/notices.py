"""Warnings that several analyses share."""

from collections.abc import Iterator, Sequence

from steadfit.data.coding import Coding
from steadfit.data.levels import Level
from steadfit.data.observations import ModelFrame
from steadfit.data.table import Table, Text
from steadfit.errors import quote, quote_some
from steadfit.models.fitted import Fitted
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.model import Model
from steadfit.stats.least_squares import QR
from steadfit_schemas.common import Notice

FEW_CLUSTERS = 20


def linear_notices(model: Fitted) -> Iterator[Notice]:
    """All that any linear model may need: rows left out, aliased columns, and no residuals."""
    yield from row_notices(model.data)
    yield from alias_notices(model.data.coding, model.fit.qr)
    if model.fit.df_residual == 0:
        yield Notice(
            code="saturated_model",
            message="The model has as many coefficients as rows, so sigma and all that rests on it are null. "
            "Use fewer terms or more rows.",
        )
    elif model.least_squares.ss_error == 0:
        yield Notice(
            code="perfect_fit",
            message="Every residual is zero, so tests, likelihoods and scaled residuals are null. "
            "Check that the response varies, and that no term is computed from it.",
        )


def row_notices(data: ModelFrame) -> Iterator[Notice]:
    """Warn of doubtful levels, and of rows that were left out for a missing value or a weight of zero."""
    yield from level_notices(data.coding, data.table)
    if data.n_dropped:
        message = f"{count(data.n_dropped, 'row')} with a missing value in a column in use dropped from the fit."
        yield Notice(code="rows_dropped", message=message)
    if data.n_unweighted:
        message = f"{count(data.n_unweighted, 'row')} of weight zero left out of the fit and its degrees of freedom."
        yield Notice(code="zero_weights", message=message)


def level_notices(coding: Coding, table: Table, domains: Sequence[Level] = ()) -> Iterator[Notice]:
    """Warn of labels that may be one level spelt in two ways, or a missing value."""
    for name, levels in [*((quote(label), levels) for label, levels in coding.levels.items()), ("`domain`", domains)]:
        first: dict[str, Level] = {}
        pairs = [
            (first[key], level)
            for level in levels
            if first.setdefault(key := str(level).strip().casefold(), level) != level
        ]
        if pairs:
            yield Notice(
                code="similar_levels",
                message=f"The levels {quote_some(pairs[0])} of {name} differ only in case or spaces, and were kept "
                "apart. If they are one level, spell it in one way.",
            )
    for name, column in table.columns.items():
        if isinstance(column, Text) and column.doubtful:
            yield Notice(
                code="missing_mark_as_label",
                message=f"{table.describe(name)} has a label such as NA, which was read as a level. If it marks a "
                f"missing value, list it in `read.{table.field}.missing`.",
            )


def alias_notices(coding: Coding, qr: QR) -> Iterator[Notice]:
    """Warn of columns that get no coefficient, because earlier ones determine them."""
    if not qr.kept.all():
        names = quote_some(name for name, kept in zip(coding.names, qr.kept, strict=True) if not kept)
        yield Notice(
            code="aliased_terms",
            message=f"Earlier columns determine {names}, so no coefficient is estimated for them. "
            "Remove the redundant terms, or merge empty cells.",
        )


def cluster_notices(n_clusters: int) -> Iterator[Notice]:
    """Warn if there are too few clusters to estimate a variance well."""
    if n_clusters < FEW_CLUSTERS:
        message = f"With only {n_clusters} clusters, clustered errors are noisy and tend to be too small."
        yield Notice(code="few_clusters", message=message)


def count(n: int, noun: str) -> str:
    """As in "1 row" and "2,000 rows"."""
    return f"{n:,} {noun}" + "s" * (n != 1)


def separation_notices(fit: Fit) -> Iterator[Notice]:
    """Warn of fitted means at the edge of their range, where Wald tests do not hold."""
    if fit.convergence.separated:
        rows = count(int(fit.model.at_bound(fit.mu).sum()), "row")
        yield Notice(
            code="separation",
            message=f"The predictors determine the response of {rows} exactly, as in a level with no events. "
            "Some coefficients are really infinite, so their values, errors and tests mean nothing, and "
            "predictions there look more certain than they are. Merge such levels, or remove the term.",
        )
    elif _can_overshoot(fit.model) and (edge := fit.model.at_bound(fit.mu)).any():
        yield Notice(
            code="boundary_fit",
            message=f"The fit puts the mean of {count(int(edge.sum()), 'row')} on the edge of what is possible, where "
            f"standard errors and tests do not hold. Use the {fit.model.family.default_link} link.",
        )


def _can_overshoot(fitted: Model) -> bool:
    """Whether finite coefficients can reach the end of the family's range."""
    return not fitted.link.unitless or (fitted.family is BINOMIAL and fitted.link.name == "log")
