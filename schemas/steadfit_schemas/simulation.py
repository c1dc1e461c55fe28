"""POST /simulate"""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Reply, Role, Seed, conflict
from steadfit_schemas.common import ModelResponse, WithLevel
from steadfit_schemas.reading import WithTables
from steadfit_schemas.robust_total import WithTotalOptions
from steadfit_schemas.tables import Table

SimulatedMethod = Literal[
    "blup", "minmax", "huber", "chambers", "cantoni", "expansion", "expansion_minmax", "greg", "greg_minmax"
]


class SimulateRequest(WithTables, WithLevel, WithTotalOptions):
    """A Monte Carlo study: draw many samples from a known population, and see how each method does."""

    population: Table
    """Every unit, with its response."""
    formula: FormulaText
    """The model that each sample is fitted with."""
    sample_size: PositiveInt | dict[str, PositiveInt]
    """The units to draw without replacement. With `strata`, a size for each: {"small": 40, "large": 10}."""
    strata: Annotated[ColumnName | None, Role.LABEL] = None
    """A column that splits the population for sampling. A stratum that is drawn whole is take-all."""
    replicates: Annotated[int, Field(ge=2)] = 1000
    """The number of samples."""
    methods: list[SimulatedMethod] = Field(default=["minmax"], max_length=9)
    """The methods to compare. The BLUP is always among them. `expansion` is /survey-estimate with the design's
    weights, and `greg` the same calibrated to the formula's columns; each is plain, or robust with `_minmax`."""
    seed: Seed | None = None
    """The same seed gives the same answer, on any number of workers. If absent, one is drawn."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.check_options(set(self.methods))
        if (self.strata is None) != isinstance(self.sample_size, int):
            raise conflict(
                '`sample_size` is one number without `strata`, and with it a size for each stratum: {"a": 40, "b": 10}.'
            )
        return self


class Failure(Reply):
    """Replicates that gave no total, for one cause."""

    code: str
    """The error that /robust-total or /survey-estimate would have returned."""
    count: int
    """How many replicates."""


class MethodResult(Reply):
    """One method's errors over the replicates that gave a total. Null if none did."""

    method: SimulatedMethod
    """The method."""
    relative_bias: float | None
    """The mean error, as a percentage of the true total."""
    relative_bias_se: float | None
    """Its Monte Carlo standard error."""
    relative_efficiency: float | None
    """The MSE as a percentage of the BLUP's on the same samples: below 100 is better."""
    relative_efficiency_se: float | None
    """Its Monte Carlo standard error."""
    rmse: float | None
    """The root mean squared error, in the total's units."""
    coverage: float | None
    """The percentage of intervals that hold the true total."""
    coverage_se: float | None
    """Its Monte Carlo standard error."""
    error_percentiles: list[float | None]
    """The 5th, 25th, 50th, 75th and 95th percentiles of the error, as percentages of the true total."""
    failed: int
    """The replicates that gave no total."""
    failures: list[Failure]
    """Why they failed."""


class SimulateResponse(ModelResponse):
    """How each method did."""

    true_total: float
    """The sum of the response over the population."""
    population_size: int
    """Its number of units."""
    sample_size: int
    """The units in each sample."""
    replicates: int
    """The number of samples."""
    seed: int
    """The seed, to repeat the study with."""
    results: list[MethodResult]
    """The BLUP first."""
