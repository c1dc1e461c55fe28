"""Submodels of one linear fit, by rotating its triangular factor. No row of data is touched again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, Integers, row_squares
from steadfit.stats.least_squares import invert_triangle, triangularise
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.matrix import Matrix


@dataclass(frozen=True)
class Change:
    """What a term adds to a model: the fall in SSE and the rise in rank."""

    sum_sq: float
    df: int


@dataclass(frozen=True)
class Submodel:
    """The full fit, rotated so that the first `rank` rows span the submodel and the rest what it leaves."""

    fit: LeastSquares
    spans: Sequence[range]  # the columns of each term; columns of no term (the intercept) are always in
    terms: tuple[int, ...]  # the terms in the submodel, in order of entry
    columns: Integers  # their columns, in that order
    kept: Booleans  # which of those columns add to the rank
    work: Floats  # (full rank, p + 1): every column, then the response

    @property
    def rank(self) -> int:
        """The number of its columns that are not aliased."""
        return int(self.kept.sum())

    @property
    def ss_error(self) -> float:
        """Its residual sum of squares, or zero if that is rounding error."""
        left = self.work[self.rank :, -1]
        ss_error = self.fit.ss_error + float(left @ left)
        return ss_error if ss_error > self.fit.ss_noise else 0.0


def submodel(fit: LeastSquares, spans: Sequence[range], terms: Iterable[int]) -> Submodel:
    """The model with only these terms."""
    work = np.column_stack([fit.qr.triangle, fit.effects])
    return _rotate(fit, spans, tuple(terms), work, settled=np.zeros(0, dtype=bool))


def with_term(model: Submodel, term: int) -> Submodel:
    """The model with one more term."""
    return _rotate(model.fit, model.spans, (*model.terms, term), model.work, settled=model.kept)


def without_term(model: Submodel, term: int) -> Submodel:
    """The model with one term fewer."""
    first_column = int(np.flatnonzero(model.columns == model.spans[term].start)[0])
    terms = tuple(other for other in model.terms if other != term)
    return _rotate(model.fit, model.spans, terms, model.work, settled=model.kept[:first_column])


def gains(model: Submodel, terms: Sequence[int]) -> list[Change]:
    """What adding each of these terms, alone, would gain. R: `add1`."""
    left, floors = model.work[model.rank :], model.fit.qr.floors
    norms, products = np.sqrt(row_squares(left.T)), left.T @ left[:, -1]

    def gain(span: range) -> Change:
        if len(span) == 1:
            new = bool(norms[span.start] > floors[span.start])
            return Change(float(products[span.start] / norms[span.start]) ** 2 if new else 0.0, int(new))
        block = left[:, [*span, -1]]
        df = int(triangularise(block, floors[span]).sum())
        return Change(float(block[:df, -1] @ block[:df, -1]), df)

    return [gain(model.spans[term]) for term in terms]


def losses(model: Submodel, terms: Sequence[int]) -> list[Change]:
    """What removing each of these terms, alone, would lose. R: `drop1`."""
    if not model.kept.all():  # an aliased column may step in for a removed one
        return [gains(without_term(model, term), [term])[0] for term in terms]
    inverse = invert_triangle(model.work[: model.rank, model.columns])
    effects = model.work[: model.rank, -1]
    singles = (inverse @ effects / np.sqrt(row_squares(inverse))) ** 2
    position = {column: index for index, column in enumerate(model.columns.tolist())}

    def loss(span: range) -> Change:
        first = position[span.start]
        if len(span) == 1:
            return Change(float(singles[first]), 1)
        # These rows of the inverse span the directions that only this term reaches.
        projection = np.linalg.qr(inverse[first : first + len(span)].T)[0].T @ effects
        return Change(float(projection @ projection), len(span))

    return [loss(model.spans[term]) for term in terms]


def _rotate(
    fit: LeastSquares, spans: Sequence[range], terms: tuple[int, ...], work: Floats, settled: Booleans
) -> Submodel:
    """Bring the columns of `terms` into echelon form, given that the first len(settled) already are."""
    columns = term_columns(fit.x, spans, terms)
    moving, done = columns[len(settled) :], int(settled.sum())
    others = np.ones(work.shape[1], dtype=bool)
    others[columns] = False
    order = np.concatenate([moving, np.flatnonzero(others)])
    block = work[done:, order]
    kept = triangularise(block, fit.qr.floors[moving])
    work = work.copy()
    work[done:, order] = block
    return Submodel(fit, spans, terms, columns, np.concatenate([settled, kept]), work)


def term_columns(x: Matrix, spans: Sequence[range], terms: Iterable[int]) -> Integers:
    """The columns of any intercept, and then of these terms."""
    return np.array([*range(x.intercept), *(column for term in terms for column in spans[term])], dtype=np.intp)
