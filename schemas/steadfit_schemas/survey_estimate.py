"""POST /survey-estimate"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from steadfit_schemas.base import ColumnName, FormulaText, Label, Reply, Request, Role, conflict
from steadfit_schemas.common import Response, WithLevel
from steadfit_schemas.reading import WithTables
from steadfit_schemas.survey import Estimate
from steadfit_schemas.tables import FloatColumn, IntegerColumn, LabelColumn, Table

Total = Annotated[float, Field(gt=-1e90, lt=1e90)]
Threshold = Annotated[float, Field(ge=0)]
TotalsByLevel = TypeAliasType("TotalsByLevel", dict[str, Total])
ByVariable = TypeAliasType("ByVariable", dict[str, FloatColumn])


class Calibration(Request):
    """Known totals of the population, which the weights are moved to reproduce."""

    totals: dict[ColumnName, Total | TotalsByLevel] = Field(min_length=1, max_length=1000)
    """A column's total, the units at each level, or a column's total at each level:
    {"staff": 81000, "region": {"north": 120, "south": 95}, "staff:region": {...}}. "1" is the number of units."""
    method: Literal["linear", "raking"] = "linear"
    """Linear gives the regression estimator. Raking keeps every weight positive."""
    bounds: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    """The least and the most that a weight may be multiplied by: [0.5, 2]."""
    variance: ColumnName | None = None
    """A column to which the variance is proportional. With its own total alone, it gives the ratio estimator."""

    @model_validator(mode="after")
    def _bounds_hold_one(self) -> Self:
        if self.bounds and not self.bounds[0] < 1 < self.bounds[1]:
            raise conflict(
                "`calibration.bounds` limit the new weight over the old, so they must lie on either side of 1."
            )
        return self


class SurveyEstimateRequest(WithLevel, WithTables):
    """A sample and its design, from which to estimate totals, means, shares and ratios, plain and robust."""

    sample: Table
    """The sampled units. No value in use may be missing."""
    variables: list[ColumnName] = Field(min_length=1, max_length=1000)
    """The columns to estimate. One of text or booleans gives a count and a share for each level."""
    derived: list[FormulaText] = Field(default_factory=list, max_length=1000)
    """Arithmetic on the variables' totals: ["sales / staff", "this_year - last_year"]."""
    domains: Annotated[list[ColumnName], Role.LABEL] = Field(default_factory=list, max_length=100)
    """The tables to publish: ["region", "industry:region"]. The overall estimates are always given."""
    weights: ColumnName | None = None
    """A column of design weights. If absent, they follow from `stratum_size`."""
    strata: Annotated[ColumnName | None, Role.LABEL] = None
    """A column of strata, or several crossed: `industry:size`."""
    cluster: Annotated[ColumnName | None, Role.LABEL] = None
    """A column of first-stage units, nested in the strata."""
    stratum_size: ColumnName | None = None
    """A column with the number of first-stage units in each stratum's population: the finite-population correction."""
    sampling: Literal["fixed_size", "poisson"] = "fixed_size"
    """Whether each stratum's sample had a fixed size, or each unit was drawn independently."""
    calibration: Calibration | None = None
    """Known totals that the weights are moved to reproduce: {"totals": {"staff": 81000, "region": {"north": 120}}}."""
    method: Literal["minmax", "huber"] = "minmax"
    """How the conditional biases are clipped: at the threshold that makes the largest least, or at `threshold`."""
    threshold: Threshold | dict[str, Threshold] | None = None
    """For `huber`: where to clip, in the total's units. With several variables, one for each: {"sales": 5000}."""
    treat_by: Annotated[ColumnName | None, Role.LABEL] = None
    """A column within whose levels outliers are treated. If absent: within the whole sample."""
    id: Annotated[ColumnName | None, Role.LABEL] = None
    """A column that identifies units."""
    units: bool = True
    """Whether to return each unit's weights and adjusted values."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if self.weights is None and self.stratum_size is None:
            raise conflict("Give `weights`, or `stratum_size`, from which they follow.")
        if self.sampling == "poisson":
            self.only_if(self.weights is None, "to a sample of fixed size, or to give the weights", "stratum_size")
        self.only_if(self.method == "huber", "to the method huber", "threshold")
        self.only_if(self.method == "minmax", "to the method minmax", "treat_by")
        if self.method == "huber" and self.threshold is None:
            raise conflict("The method huber needs a `threshold`. The method minmax chooses one, and reports it.")
        return self


class SurveyEstimate(Reply):
    """One figure of one domain."""

    variable: str
    """The column, or the entry of `derived`."""
    level: Label | bool | None = None
    """For a categorical variable, the level that is counted."""
    measure: Literal["total", "mean", "derived"]
    """For a categorical variable, the total is a count and the mean a share."""
    domain: dict[str, Label | bool]
    """Its level of each column, as in {"region": "north"}; empty for the whole population."""
    sample_size: int
    """The sampled rows in the domain."""
    plain: Estimate | None
    """From the observed values. Null if it is undefined, as a ratio to zero is."""
    robust: Estimate | None
    """From the adjusted values."""
    design_effect: float | None
    """The plain variance, over that of a simple random sample of the domain's size. Null if that is zero."""


class WeightedUnits(Reply):
    """A row for each sampled unit. In any domain, `weight` times `adjusted_value` sums to the robust total."""

    row: IntegerColumn
    """The unit's position in `sample`, from 0."""
    id: LabelColumn = None
    """With `id`, that column."""
    weight: FloatColumn
    """Its final weight."""
    conditional_bias: ByVariable
    """The error that the unit, or its cluster, is expected to cause in each plain total."""
    adjusted_value: ByVariable
    """Each value, less what was clipped from it."""
    robust_weight: ByVariable
    """The weight that gives the same from the observed value. Null where a zero was adjusted."""
    adjusted_count: ByVariable | None = None
    """For a variable whose units were treated for their size: `weight` times this sums to a robust mean's divisor."""


class InfluentialValue(Reply):
    """A value to check. Of a cluster, it is the row that was changed most, or else that weighs most."""

    variable: str
    """The column."""
    row: int
    """The unit's position in `sample`, from 0."""
    id: Label | None
    """Its id, if there is one."""
    observed: float
    """Its value."""
    adjusted_value: float
    """The value that the robust estimates use."""
    conditional_bias: float
    """The error that it, or its cluster, is expected to cause in the plain total."""
    share: float | None
    """That error as a fraction of the plain total."""
    treated: bool
    """Whether its bias was clipped."""


class UsedThreshold(Reply):
    """Where a variable's biases were clipped."""

    variable: str
    """The column."""
    level: str | None = None
    """With `treat_by`, its level."""
    threshold: float
    """The size at which they were clipped, in the total's units."""
    n_treated: int
    """The first-stage units beyond it."""


class SurveyEstimateResponse(Response):
    """Design-based estimates. Robust ones agree with each other: every table's cells add up to its margins."""

    df: int
    """The design's degrees of freedom: its first-stage units less its strata."""
    estimates: list[SurveyEstimate]
    """By variable, then table, then measure, then domain. The first is the first variable's overall total."""
    areas: dict[str, LabelColumn] | None = None
    """The first table of `domains` as /fay-herriot takes it: by column, each plain total and mean with its variance,
    and each mean with one that is pooled over the areas."""
    influential: list[InfluentialValue]
    """For each numeric variable, every treated unit and the ten of largest bias, in falling order of its size."""
    thresholds: list[UsedThreshold]
    """One for each numeric variable, and level of `treat_by`."""
    units: WeightedUnits | None = None
