"""The refusals, records and warnings of `/select` with the method exhaustive."""

from collections.abc import Iterator, Sequence
from typing import get_args

from steadfit.errors import Refusal
from steadfit.stats.selection.exhaustive import BestSubsets, Subset, most_terms_in_memory, most_terms_with_residuals
from steadfit.stats.selection.space import Criterion, SearchSpace
from steadfit_schemas.common import Notice
from steadfit_schemas.selection import BestSubset


def require_searchable(space: SearchSpace) -> None:
    """Refuse a search whose largest subsets would leave no residual, or would not fit in memory."""
    n_rows, n_columns = space.full.x.n_rows, space.full.x.n_columns
    for most, reason in sorted(
        [
            (most_terms_with_residuals(space), f"Large subsets could fit all {n_rows} rows exactly"),
            (most_terms_in_memory(space), f"The candidates have {n_columns} columns, too many to search in full"),
        ]
    ):
        if space.max_terms > most:
            remedy = f"Set `max_terms` to {most} or less, or use" if most > len(space.keep) else "Use"
            raise Refusal("too_many_candidates", f"{reason}. {remedy} fewer candidates or the method forward.")


def subset_record(space: SearchSpace, labels: Sequence[str], subset: Subset) -> BestSubset:
    """A subset with every criterion. `labels` name the candidate terms."""
    return BestSubset(
        size=len(subset.terms),
        terms=[labels[term] for term in subset.terms],
        ss_error=subset.ss_error,
        **{name: space.value(name, subset.ss_error, subset.rank) for name in get_args(Criterion)},
    )


def notices(space: SearchSpace, found: BestSubsets) -> Iterator[Notice]:
    """Warn of a search that ran out of time, and of criteria that an exact fit leaves null."""
    if not found.proven:
        yield Notice(
            code="search_incomplete",
            message="Time ran out, so better subsets may exist than the best that were found. "
            "Lower `max_terms`, use fewer candidates, or raise `max_seconds`.",
        )
    if found.by_size and space.full.ss_error == 0:
        yield Notice(
            code="exact_subsets",
            message="The model with every candidate leaves no residual, so `cp` is null in `best_by_size`. So are "
            "`aic` and `bic` for a subset that leaves none, and R squared if the response does not vary.",
        )
