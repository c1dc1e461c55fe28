"""Warnings that several analyses share."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from steadfit.data.coding import Coding
from steadfit.data.levels import Level
from steadfit.data.observations import ModelFrame
from steadfit.data.table import Table, Text
from steadfit.errors import quote, quote_some
from steadfit.models.fitted import Fitted
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.overdispersion import is_overdispersed
from steadfit.stats.least_squares import QR
from steadfit.stats.linear.covariance import understated_coefficients
from steadfit_schemas.common import Notice

FEW_CLUSTERS = 20


def fit_notices(model: Fitted) -> Iterator[Notice]:
    """All that any fit may need: rows left out, aliased columns, no residuals, and the troubles of a GLM."""
    yield from row_notices(model.data)
    yield from model_notices(model)


def model_notices(model: Fitted) -> Iterator[Notice]:
    """Warn of aliased columns, an exact fit, and a GLM's failures."""
    yield from alias_notices(model.data.coding, model.fit.qr)
    if not model.kind.is_linear:
        yield from _glm_notices(model)
    elif model.fit.df_residual == 0:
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


def _glm_notices(model: Fitted) -> Iterator[Notice]:
    fit, family = model.fit, model.fit.model.family
    yield from separation_notices(fit)
    if not fit.convergence.converged:
        remedies = ["Simplify the formula", "or check the response for slips" if fit.c is None else "or raise `c`"]
        if model.kind.link.name != family.default_link:
            remedies.insert(1, f"use the {family.default_link} link")
        yield Notice(
            code="not_converged",
            message=f"The fit had not settled after {fit.convergence.iterations} iterations, so its numbers are "
            f"not estimates. {', '.join(remedies)}.",
        )
    if not fit.dispersion > 0 or not fit.df_residual:
        yield Notice(
            code="saturated_model" if fit.df_residual == 0 else "perfect_fit",
            message="Every residual is zero, so all that rests on a dispersion is null. Use fewer terms or more rows.",
        )
    if family.theta == math.inf:
        message = "The counts vary no more than Poisson ones, so `theta` is infinite, and this is the Poisson fit."
        yield Notice(code="no_overdispersion", message=message)
    if is_overdispersed(fit):
        better = "quasibinomial" if family.highest == 1 else "quasipoisson" + " or negative_binomial" * (fit.c is None)
        better += ", without `robust`" * (family.highest == 1 and fit.c is not None)
        allowed_for = model.covariance.sandwich is not None and fit.c is None
        harmed = "prediction intervals" if allowed_for else "standard errors and intervals"
        yield Notice(
            code="overdispersion",
            message=f"The response varies {fit.pearson_dispersion:.3g} times as much as a {family.name} one would, so "
            f"{harmed} are too small. Use the `family` {better}.",
        )


def row_notices(data: ModelFrame) -> Iterator[Notice]:
    """Warn of doubtful levels, and of rows that were left out for a missing value or a weight of zero."""
    yield from level_notices(data.coding, data.table)
    if data.n_dropped:
        message = f"{count(data.n_dropped, 'row')} with a missing value in a column in use dropped from the fit."
        yield Notice(code="rows_dropped", message=message)
    if data.n_unweighted:
        message = f"{count(data.n_unweighted, 'row')} of zero weight or trials left out of the fit and its df."
        yield Notice(code="zero_weights", message=message)


def level_notices(coding: Coding, table: Table, domains: Sequence[Level] = ()) -> Iterator[Notice]:
    """Warn of doubtful levels among a model's factors and its domains."""
    factors = {quote(label): levels for label, levels in coding.levels.items()}
    return label_notices(factors | {"`domain`": domains}, table)


def label_notices(named: Mapping[str, Sequence[Level]], table: Table) -> Iterator[Notice]:
    """Warn of labels that may be one level spelt in two ways, or a missing value."""
    for name, levels in named.items():
        first: dict[str, Level] = {}
        firsts = ((first.setdefault(_plain_spelling(level), level), level) for level in levels)
        pairs = [(earlier, level) for earlier, level in firsts if earlier != level]
        if pairs:
            yield Notice(
                code="similar_levels",
                message=f"The levels {quote_some(pairs[0])} of {name} differ only in case, spaces or the like, "
                "and were kept apart. If they are one level, spell it in one way.",
            )
    for name, column in table.columns.items():
        if isinstance(column, Text) and column.doubtful:
            yield Notice(
                code="missing_mark_as_label",
                message=f"{table.describe(name)} has a label such as NA, which was read as a level. If it marks a "
                f"missing value, list it in `read.{table.field}.missing`.",
            )


def _plain_spelling(level: Level) -> str:
    return unicodedata.normalize("NFKC", str(level)).strip().removesuffix(".").casefold()


def alias_notices(coding: Coding, qr: QR) -> Iterator[Notice]:
    """Warn of columns that get no coefficient, because earlier ones determine them."""
    if not qr.kept.all():
        names = quote_some(name for name, kept in zip(coding.names, qr.kept, strict=True) if not kept)
        yield Notice(
            code="aliased_terms",
            message=f"Earlier columns determine {names}, so no coefficient is estimated for them. "
            "Remove the redundant terms, or merge empty cells.",
        )


def covariance_notices(model: Fitted, errors: Sequence[tuple[str, float]]) -> Iterator[Notice]:
    """Warn where a sandwich has too little to go by. `errors` names the coefficients' standard errors, then others."""
    yield from cluster_notices(model.covariance.n_clusters)
    cause = (
        f"rests on single {'clusters' if model.covariance.n_clusters else 'rows'}, or on rows that are fitted exactly. "
    )
    cause += "Merge rare levels, or use the classical `covariance`."
    if certain := [name for name, std_error in errors if std_error == 0]:
        yield Notice(
            code="zero_std_error",
            message=f"The robust covariance gives {quote_some(certain)} no variance, so their tests are null and their "
            f"intervals mean nothing. Each {cause}",
        )
    understated = understated_coefficients(model.least_squares, model.covariance)
    if narrow := [name for (name, std_error), short in zip(errors, understated, strict=False) if short and std_error]:
        yield Notice(
            code="understated_std_error",
            message=f"The robust covariance misses some of the variance of {quote_some(narrow)}. Each partly {cause}",
        )


def cluster_notices(n_clusters: int | None) -> Iterator[Notice]:
    """Warn if there are too few clusters to estimate a variance well."""
    if n_clusters is not None and n_clusters < FEW_CLUSTERS:
        message = f"With only {n_clusters} clusters, clustered errors are noisy and tend to be too small."
        yield Notice(code="few_clusters", message=message)


def count(n: int, noun: str) -> str:
    """A number with its noun, as in "1 row" and "2,000 rows"."""
    return f"{n:,} {noun}" + "s" * (n != 1)


def separation_notices(fit: Fit) -> Iterator[Notice]:
    """Warn of fitted means at the edge of their range, where Wald tests do not hold."""
    if not (fit.convergence.separated or fit.on_boundary):
        return
    rows = count(int(fit.model.at_bound(fit.mu).sum()), "row")
    if fit.convergence.separated:
        yield Notice(
            code="separation",
            message=f"The predictors determine the response of {rows} exactly, as in a level with no events. "
            "Some coefficients are really infinite, so their values, errors and tests mean nothing, and "
            "predictions there look more certain than they are. Merge such levels, or remove the term.",
        )
    else:
        yield Notice(
            code="boundary_fit",
            message=f"The fit puts the mean of {rows} on the edge of what is possible, where "
            f"standard errors and tests do not hold. Use the {fit.model.family.default_link} link.",
        )
