"""Sections that several routes share."""

from collections.abc import Iterator, Sequence

from steadfit.data.coding import Coding
from steadfit.errors import quote
from steadfit.reports.columns import cut_note, each, labels, notes, numbers, p_values, rounded
from steadfit.reports.sections import Fact, ReportTable
from steadfit.reports.wording import level_of
from steadfit_schemas.common import Coefficient, Convergence
from steadfit_schemas.inference import Comparison

MOST_TERMS = 200
MOST_ROWS = 20
WIDEST_MATRIX = 10
ROW, ROWS_FROM_ZERO = "Row, from 0", "Rows count from 0."
STARS = "Significance: *** 0.001, ** 0.01, * 0.05, . 0.1"


def coefficient_tables(coefficients: Sequence[Coefficient], level: float, coding: Coding) -> Iterator[ReportTable]:
    """A row for each coefficient, and a note that names each factor's baseline."""
    baselines = [f"{quote(coding.levels[factor.label][0])} for {quote(factor.label)}" for factor in coding.contrasted]
    note = f"Levels are compared with the baseline: {', '.join(baselines)}." * bool(baselines)
    return wald_tables("Coefficients", "term", coefficients, level, note)


def wald_tables(
    title: str, key: str, records: Sequence[Coefficient | Comparison], level: float, note: str = ""
) -> Iterator[ReportTable]:
    """Estimates with their errors, intervals and tests, and any ratios. `key` is the field that names a row."""
    shown = records[:MOST_TERMS]
    low, high = interval_names(level)
    columns = [
        labels(key.capitalize(), each(shown, key)),
        numbers("Estimate", each(shown, "estimate")),
        numbers("Std. error", each(shown, "std_error")),
        numbers(low, each(shown, "conf_low")),
        numbers(high, each(shown, "conf_high")),
        rounded("Statistic", each(shown, "statistic")),
        *p_values(each(shown, "p_value")),
    ]
    yield ReportTable(title, columns, notes(cut_note(len(shown), len(records), "the first"), note, STARS))
    if shown and shown[0].ratio is not None:
        fields = {"Ratio": "ratio", low: "ratio_low", high: "ratio_high"}
        ratios = [numbers(name, each(shown, field)) for name, field in fields.items()]
        yield ReportTable(f"{title}, as ratios", [columns[0], *ratios], "Of odds under a logit link; else of means.")


def interval_names(level: float) -> tuple[str, str]:
    """The headings of an interval's two ends."""
    return f"{level_of(level)} low", f"{level_of(level)} high"


def unit_name(unit_id: object, row: int) -> str:
    """A sampled unit's id, or else its row."""
    return f"row {row}" if unit_id is None else str(unit_id)


def rows_fact(n_obs: int, n_dropped: int) -> Fact:
    """The rows fitted, and any that were dropped."""
    return Fact("Rows", f"{n_obs:,}", f"{n_dropped:,} more dropped" if n_dropped else "")


def covariance_facts(covariance: str) -> list[Fact]:
    """The covariance, unless it is the classical one."""
    return [] if covariance == "classical" else [Fact("Covariance", covariance)]


def convergence_fact(record: Convergence) -> Fact:
    """How an iterative fit ended."""
    return Fact("Iterations", str(record.iterations), "converged" if record.converged else "not converged")


def event_facts(event: object) -> list[Fact]:
    """What a binomial response counts; nothing for any other."""
    return [] if event is None else [Fact("Event", str(event))]
