"""From the fits of /fit/many, as they come, to its two ordered tables and its warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from steadfit.analyses.many.specification import FailedFit, Fits
from steadfit.analyses.notices import count
from steadfit.analyses.result import Result
from steadfit.data.levels import Level
from steadfit.data.sampling.labels import Crossing
from steadfit.errors import quote
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.batch import Summaries
from steadfit.stats.inference import wald_table
from steadfit.stats.multiplicity import Adjustment, adjust_within
from steadfit_schemas.common import Notice
from steadfit_schemas.many import ManyCoefficients, ManyFits, ManyResponse

ROWS_DROPPED = Notice(
    code="rows_dropped", message="Rows with a missing value or no weight were dropped. `n_obs` counts the others."
)


@dataclass(frozen=True)
class Outline:
    """What is known before any fit. Fit i is response i % r in group i // r, for r responses."""

    formula: str
    responses: Sequence[str]
    events: Sequence[Level | None]
    terms: Sequence[str]  # those that a failed fit is given
    groups: Crossing
    sizes: Integers  # each group's rows
    notices: Sequence[Notice]

    def labels(self, fits: Integers) -> dict[str, Any]:
        """The columns that name these fits."""
        groups, responses = np.divmod(fits, len(self.responses))
        levels = self.groups.columns.items()
        return {"groups": {name: _at(own, groups) for name, own in levels}, "response": _at(self.responses, responses)}

    def name(self, fit: int) -> str:
        """One fit, in a message."""
        group, response = divmod(fit, len(self.responses))
        where = f" where {quote(':'.join(self.groups.names))} is {quote(self.groups.label(group))}"
        return quote(self.responses[response]) + where * bool(self.groups.names)


def combine(
    outline: Outline, level: float, method: Adjustment, pieces: list[list[Fits | FailedFit]]
) -> Result[ManyResponse, None]:
    """Put the fits in order, and test their coefficients."""
    n_responses, found = len(outline.responses), [each for piece in pieces for each in piece]
    failures = {each.group * n_responses + each.response: each for each in found if isinstance(each, FailedFit)}
    parts = [(each.groups * np.intp(n_responses) + each.response, each) for each in found if isinstance(each, Fits)]
    parts.append((np.array(list(failures), np.intp), _nulls(len(failures), outline.terms)))
    fits = np.concatenate([at for at, _ in parts])
    order = np.argsort(fits)
    figures = ("n_obs", "r_squared", "sigma", "deviance", "pearson_dispersion")
    columns: dict[str, Any] = {name: _joined(parts, name)[order] for name in figures}
    n_obs = columns.pop("n_obs").astype(np.int64)
    warned, codes = _warned(parts), [""] * len(fits)
    if dropped := np.flatnonzero((n_obs > 0) & (n_obs < outline.sizes.repeat(n_responses))).tolist():
        warned = {ROWS_DROPPED.code: (ROWS_DROPPED, dropped)} | warned
    for code, (_, having) in sorted(warned.items()):
        for fit in having:
            codes[fit] += f",{code}"
    table = ManyFits.model_construct(
        **outline.labels(fits[order]),
        event=list(outline.events) * len(outline.sizes) if any(e is not None for e in outline.events) else None,
        n_obs=n_obs,
        **columns,
        error=[failures[fit].code if fit in failures else None for fit in range(len(fits))],
        warnings=[text[1:] or None for text in codes],
    )
    notices = [*outline.notices, *_failure_notices(outline, failures)]
    notices += [_summed_up(outline, notice, having) for notice, having in warned.values()]
    coefficients = _coefficients(outline, parts, level, method)
    return Result(ManyResponse(formula=outline.formula, coefficients=coefficients, fits=table, warnings=notices), None)


def _nulls(n_fits: int, terms: Sequence[str]) -> Fits:
    by_term, by_fit = np.full((n_fits, len(terms)), np.nan), np.full(n_fits, np.nan)
    summaries = Summaries(by_term, by_term, by_fit, np.zeros(n_fits), by_fit, by_fit, by_fit, by_fit)
    return Fits(0, np.zeros(n_fits, np.intp), terms, summaries, ())


def _joined(parts: Sequence[tuple[Integers, Fits]], field: str) -> Floats:
    return np.concatenate([getattr(each.summaries, field).ravel() for _, each in parts])


def _coefficients(
    outline: Outline, parts: Sequence[tuple[Integers, Fits]], level: float, method: Adjustment
) -> ManyCoefficients:
    numbers: dict[str, int] = {}  # groups that each cut a variable in their own places differ in their terms
    numbered = cache(lambda terms: np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.intp))
    terms = np.concatenate([np.tile(numbered(tuple(each.terms)), len(at)) for at, each in parts])
    widths = np.concatenate([np.full(len(at), len(each.terms)) for at, each in parts])
    fits = np.concatenate([at for at, _ in parts]).repeat(widths)
    order = np.argsort(fits, kind="stable")
    estimate, std_error = (_joined(parts, field)[order] for field in ("estimate", "std_error"))
    tests, terms = wald_table(estimate, std_error, _joined(parts, "df").repeat(widths)[order], level), terms[order]
    adjusted = adjust_within(tests.p_value, terms, method)
    labels: dict[str, Any] = outline.labels(fits[order]) | {"term": _at(list(numbers), terms)}
    return ManyCoefficients.model_construct(**labels, adjusted_p_value=adjusted, **vars(tests))


def _at(labels: Sequence[object], positions: Integers) -> list[Any]:
    values: list[Any] = np.array(labels, dtype=object)[positions].tolist()
    return values


def _warned(parts: Sequence[tuple[Integers, Fits]]) -> dict[str, tuple[Notice, list[int]]]:
    """For each code, the fits that have it, with the first of them first, and that one's warning."""
    found = [(fits[has], notice) for fits, each in parts for notice, has in each.warnings if has.any()]
    warned: dict[str, tuple[Notice, list[int]]] = {}
    for fits, notice in sorted(found, key=lambda pair: pair[0].min()):
        warned.setdefault(notice.code, (notice, []))[1].extend(np.sort(fits).tolist())
    return warned


def _summed_up(outline: Outline, notice: Notice, fits: Sequence[int]) -> Notice:
    others = f", and {count(len(fits) - 1, 'other fit')}" * (len(fits) > 1)
    return Notice(code=notice.code, message=f"For {outline.name(fits[0])}{others}: {notice.message}")


def _failure_notices(outline: Outline, failures: dict[int, FailedFit]) -> Iterator[Notice]:
    by_code: dict[str, list[int]] = {}
    for fit in sorted(failures):
        by_code.setdefault(failures[fit].code, []).append(fit)
    for code, fits in by_code.items():
        message = f"No fit, with the error {code}. {failures[fits[0]].detail}"
        yield _summed_up(outline, Notice(code="fits_failed", message=message), fits)
