"""POST /small-area"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import ColumnName, Label, Reply, Role, Seed, conflict
from steadfit_schemas.common import Coefficient, Convergence, ModelResponse
from steadfit_schemas.survey import Estimate, SurveyRequest

AreaMethod = Literal["minmax", "eblup", "reblup", "reblup_bc", "chambers"]
AREA_LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log", "gamma": "log"}


class SmallAreaRequest(SurveyRequest):
    """Totals of many small domains, under a model with a random intercept for each."""

    domain: Annotated[ColumnName, Role.LABEL, Role.RESERVED]
    """The column that splits the population into areas."""
    variance: ColumnName | None = None
    """A column to which a Gaussian model's unit variance is proportional, such as the unit's size."""
    method: AreaMethod = "minmax"
    """The predictor. Families other than gaussian have `minmax`, and `eblup`: the mean over the area's effect."""
    estimation: Literal["reml", "ml"] = "reml"
    """How the plain fit estimates its variances. Families other than gaussian always use `ml`."""
    mse: Literal["bootstrap", "analytic", "none"] = "bootstrap"
    """How errors are estimated. `analytic` is Prasad and Rao's, for the Gaussian `eblup` by REML."""
    replicates: Annotated[int, Field(ge=2)] = 200
    """The size of the bootstrap."""
    seed: Seed | None = None
    """The same seed gives the same bootstrap, on any number of workers. If absent, one is drawn."""
    benchmark: Annotated[float, Field(gt=-1e100, lt=1e100)] | None = None
    """A population total that the areas' totals are made to add up to."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.only_if(self.family == "gaussian", "to the family gaussian", "variance")
        if self.link not in (None, AREA_LINKS[self.family]):
            raise conflict(f"Small areas need the `link` {AREA_LINKS[self.family]} for this family, not {self.link}.")
        if self.family != "gaussian" and self.method not in ("minmax", "eblup"):
            raise conflict(
                f"The `method` {self.method} does not exist for the family {self.family}. Use minmax or eblup."
            )
        self.only_if(self.family == "gaussian" or self.estimation == "ml", "as ml to this family", "estimation")
        self.only_if(self.mse == "bootstrap", "to the `mse` bootstrap", "replicates", "seed")
        if self.mse == "analytic" and (self.family, self.method, self.estimation) != ("gaussian", "eblup", "reml"):
            raise conflict("The `mse` analytic needs the family gaussian, the method eblup and reml. Use bootstrap.")
        return self


class VarianceComponents(Reply):
    """The variances of the fit that the method predicts from."""

    area: float
    """That of the area effects, on the scale of the link. Zero is an ordinary answer."""
    unit: float | None
    """That of the unit errors, or a gamma or overdispersed poisson fit's dispersion; null where the mean fixes it."""


class BiasSource(Reply):
    """The sampled unit behind an extreme bias. It may lie in another area."""

    row: int
    """Its position in `sample`, from 0."""
    id: Label | None
    """Its id; null without `id`."""
    domain: Label
    """Its area."""


class AreaBiases(Reply):
    """The extreme errors that a sampled unit is expected to cause in the area's `eblup`."""

    min: float
    """The smallest."""
    max: float
    """The largest."""
    min_unit: BiasSource
    max_unit: BiasSource


class AreaEstimate(Reply):
    """The estimates of one area."""

    domain: Label
    """The area's label."""
    sample_size: int
    """Its sampled units."""
    population_size: int
    """All its units."""
    total: Estimate
    """Its total, by the chosen method."""
    mean: Estimate | None
    """That total over its units; null if it has none."""
    eblup: Estimate
    """Its plain total: not robust, and not benchmarked."""
    direct: Estimate | None
    """Its total from its own sample alone, as if that were a simple random one; null without a sample."""
    effect: float
    """Its predicted effect, in the fit that the method predicts from."""
    conditional_bias: AreaBiases


class Bootstrap(Reply):
    """The bootstrap behind the standard errors."""

    replicates: int
    """How many were drawn."""
    failed: int
    """How many gave no estimates, and were left out."""


class SmallAreaResponse(ModelResponse):
    """Estimates for every area."""

    method: AreaMethod
    """The method behind each `total`."""
    event: Label | bool | None = None
    """For a binomial response, the value that is counted."""
    total: Estimate
    """The sum of the areas' totals."""
    variance_components: VarianceComponents
    coefficients: list[Coefficient]
    """Those of the fit that the method predicts from: the robust one for `reblup`, `reblup_bc` and `chambers`."""
    convergence: Convergence
    seed: int | None = None
    """The bootstrap's seed, to repeat it with."""
    bootstrap: Bootstrap | None = None
    domains: list[AreaEstimate]
    """One record per area, sampled or not."""
