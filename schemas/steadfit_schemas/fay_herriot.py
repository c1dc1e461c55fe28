"""POST /fay-herriot"""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Label, Reply, Role, conflict
from steadfit_schemas.common import Coefficient, ModelResponse, WithLevel
from steadfit_schemas.reading import WithTables
from steadfit_schemas.survey import Estimate
from steadfit_schemas.tables import Table


class FayHerriotRequest(WithLevel, WithTables):
    """Direct estimates for areas, to be improved by a regression on what is known of each area."""

    data: Table
    """A row for each area, such as the `areas` of /survey-estimate. Its direct estimate may be missing."""
    formula: FormulaText
    """The column of direct estimates, on area-level predictors: `income_mean ~ tax_per_head`."""
    sampling_variance: Annotated[ColumnName, Role.RESERVED]
    """A column with each direct estimate's variance: the square of its standard error."""
    domain: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """A column that names the areas. If absent, they are numbered from 0."""
    predictors: Table = None
    """A row for every area, sampled or not, with its `domain` and the predictors. If absent, `data` has them."""
    estimation: Literal["reml", "ml"] = "reml"
    """How the areas' variance is estimated."""

    @model_validator(mode="after")
    def _tables_can_be_matched(self) -> Self:
        if self.predictors is not None and self.domain is None:
            raise conflict("`predictors` needs `domain`, the column on which it is matched with `data`.")
        return self


class AreaVariance(Reply):
    """What the predictors leave unexplained."""

    area: float
    """The variance of the area effects. Zero is an ordinary answer."""


class ModelledArea(Reply):
    """One area."""

    domain: Label
    """Its name."""
    direct: Estimate | None
    """As it was given; null if it was not."""
    shrinkage: float
    """The direct estimate's weight in the EBLUP, from 0 to 1. The regression has the rest."""
    eblup: Estimate
    """The best linear prediction. Without a direct estimate, it is the regression's."""


class FayHerriotResponse(ModelResponse):
    """Estimates for every area."""

    variance_components: AreaVariance
    coefficients: list[Coefficient]
    """One record per column of the model, with normal tests."""
    domains: list[ModelledArea]
    """In the order of `predictors`, or else of `data`."""
