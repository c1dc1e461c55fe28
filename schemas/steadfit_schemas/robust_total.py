"""POST /robust-total"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import ColumnName, Label, Reply, Role, Tuning, conflict
from steadfit_schemas.common import Coefficient, Convergence, ModelResponse, WithSurveyFamily
from steadfit_schemas.survey import Estimate, SurveyRequest
from steadfit_schemas.tables import BooleanColumn, FloatColumn, IntegerColumn, LabelColumn

TotalMethod = Literal["minmax", "huber", "chambers", "cantoni"]


class WithTotalOptions(WithSurveyFamily):
    """The model and the tuning of a robust total, whether it is estimated or simulated."""

    variance: ColumnName | None = None
    """A column to which a Gaussian model's variance is proportional; x, in the ratio model."""
    threshold: Annotated[float, Field(ge=0)] | None = None
    """For `huber`: the size at which biases are clipped, in the total's units."""
    c: Tuning | None = None
    """Where residuals are clipped, in standard deviations. If absent: 3 for `chambers`, 1.345 for `cantoni`."""

    def check_options(self, methods: set[str]) -> None:
        """Refuse options that these methods would ignore, and methods that lack what they need."""
        self.only_if(self.family == "gaussian", "to the family gaussian", "variance")
        self.only_if("huber" in methods, "to the method huber", "threshold")
        self.only_if(bool(methods & {"chambers", "cantoni"}), "to the methods chambers and cantoni", "c")
        if "huber" in methods and self.threshold is None:
            raise conflict("The method huber needs a `threshold`. The method minmax chooses one, and reports it.")
        if "chambers" in methods and not self.is_linear:
            raise conflict("The method chambers needs the family gaussian with the identity link. Use cantoni.")


class RobustTotalRequest(WithTotalOptions, SurveyRequest):
    """A sample, its model, and the population in one of three forms."""

    method: TotalMethod = "minmax"
    """How influential units are treated."""
    domain: Annotated[ColumnName | None, Role.LABEL] = None
    """A column that splits the population into domains, each of which gets a total."""
    cluster: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """A column of the sample: the groups, such as schools or districts, in which units were drawn together."""
    include: list[Literal["nonsampled_units"]] = Field(default_factory=list)
    """Optional, bulky parts of the reply."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.check_options({self.method})
        return self


class BiasRange(Reply):
    """The extreme conditional biases in the sample."""

    min: float
    """The most negative."""
    max: float
    """The most positive."""


class SampledUnits(Reply):
    """The sample, as a table by column. Up to `conditional_bias`, the columns describe the BLUP."""

    row: IntegerColumn
    """The unit's position in `sample`, from 0."""
    id: LabelColumn
    """Its id; null without `id`."""
    observed: FloatColumn
    """Its response."""
    fitted: FloatColumn
    """Its mean under the model; null for a take-all unit."""
    weight: FloatColumn
    """How far the BLUP moves for each unit of this response."""
    conditional_bias: FloatColumn
    """The error that this unit is expected to cause in the BLUP."""
    robust_conditional_bias: FloatColumn
    """The same for the robust total; null for `chambers` and `cantoni`."""
    treated: BooleanColumn
    """Whether the method clipped this unit."""
    adjusted_value: FloatColumn
    """Responses that give the robust total when multiplied by `weight`; null where there are none."""


class InfluentialUnit(Reply):
    """An entry of the editing list."""

    row: int
    """The unit's position in `sample`, from 0."""
    id: Label | None
    """Its id; null without `id`."""
    observed: float
    """Its response."""
    fitted: float
    """Its mean under the model."""
    conditional_bias: float
    """The error that it is expected to cause in the BLUP."""
    share: float | None
    """That bias over the BLUP's size, as a fraction."""
    treated: bool
    """Whether the method clipped it."""
    take_all: bool
    """Whether it is a take-all unit far from the model. It causes no bias, but a slip in it enters the total whole."""


class NonsampledUnits(Reply):
    """The unsampled units, as a table by column."""

    row: IntegerColumn
    """The unit's position in the frame, from 0."""
    id: LabelColumn
    """Its id; null without `id`."""
    fitted: FloatColumn
    """Its mean under the BLUP's model."""
    conditional_bias: FloatColumn
    """The fitted value less the response; null where the frame lacks the response."""


class DomainTotal(Reply):
    """The totals of one domain."""

    domain: Label
    """The domain's label."""
    sample_size: int
    """Its sampled units."""
    population_size: int
    """All its units."""
    blup: Estimate
    """Its plain total."""
    total: Estimate
    """Its robust total."""


class RobustTotalResponse(ModelResponse):
    """A robust total, beside the plain one."""

    total: Estimate
    """The robust total."""
    blup: Estimate
    """The plain, model-based total."""
    method: TotalMethod
    """The method behind `total`."""
    threshold: float | None
    """The size at which biases were clipped, reusable with `huber`; null for `chambers` and `cantoni`."""
    sample_size: int
    """The sampled units, take-all ones included."""
    population_size: int
    """All units."""
    observed_total: float
    """The sum of the sampled responses."""
    event: Label | bool | None = None
    """For a binomial response, the value that is counted."""
    conditional_bias: BiasRange
    influential: list[InfluentialUnit]
    """The editing list: suspect take-all units; then every treated unit and the ten of largest bias, by its size."""
    domains: list[DomainTotal] | None = None
    """With `domain`. They add up to `blup` and to `total`."""
    coefficients: list[Coefficient]
    """Those of the fit that the method predicts from: the robust fit for `chambers` and `cantoni`."""
    convergence: Convergence
    units: SampledUnits
    nonsampled_units: NonsampledUnits | None = None
