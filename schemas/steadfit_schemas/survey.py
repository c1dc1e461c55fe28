"""What the routes for finite populations share."""

from typing import Annotated, Self

from pydantic import model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Reply, Role, conflict
from steadfit_schemas.common import WithLevel, WithSurveyFamily
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import Table

FRAME_FIELDS = ("population", "nonsampled", "population_totals")


class SurveyRequest(WithTables, WithLevel, WithSurveyFamily):
    """A sample, a model for it, and the population to predict."""

    sample: Table
    """The sampled units, with the response. No value in use may be missing."""
    formula: FormulaText
    """The model, as in R, with a bare column as its response. The ratio model is `y ~ 0 + x`."""
    population: Table = None
    """Every unit, the sampled ones included. Matched on `id` if given; else the sample is subtracted."""
    nonsampled: Table = None
    """Only the units outside the sample."""
    population_totals: Table = None
    """One row per cell of the whole population: its levels, its `count`, and each numeric column's total."""
    count: Annotated[ColumnName | None, Role.RESERVED] = None
    """A column of the frame that gives the number of units in each row."""
    id: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """A column that identifies units."""
    take_all: Annotated[ColumnName | None, Role.RESERVED] = None
    """A boolean column of the sample: units that count for themselves alone, and stay out of the fit."""

    @property
    def frame(self) -> Table:
        """Whichever of the three forms of the population was given."""
        return getattr(self, self.given(*FRAME_FIELDS)[0])

    @model_validator(mode="after")
    def _one_frame(self) -> Self:
        if len(self.given(*FRAME_FIELDS)) != 1:
            raise conflict("Give exactly one of `population`, `nonsampled` and `population_totals`.")
        if self.population_totals is not None and self.count is None:
            raise conflict("`population_totals` needs `count`, the name of its column of unit counts.")
        return self


class Estimate(Reply):
    """An estimate with its uncertainty."""

    estimate: float
    """The estimate."""
    std_error: float | None
    """The root of its mean squared error."""
    cv: float | None
    """The standard error over the estimate's size, as a fraction; null if the estimate is zero."""
    conf_low: float | None
    """The lower end of the interval, which need not be symmetric about the estimate."""
    conf_high: float | None
    """The upper end of the interval."""
