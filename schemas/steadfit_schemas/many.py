"""POST /fit/many"""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from steadfit_schemas.base import ColumnName, FormulaText, Reply, Role
from steadfit_schemas.common import ModelResponse, RegressionRequest, WithCovariance, WithLevel, WithResponse
from steadfit_schemas.tables import FloatColumn, GroupColumn, IntegerColumn, LabelColumn, TextColumn

Groups = TypeAliasType("Groups", dict[str, GroupColumn])


class ManyRequest(WithResponse, WithCovariance, WithLevel, RegressionRequest):
    """One model, fitted to each response in each group. Each fit is the one that its own rows would give alone."""

    formula: FormulaText
    """The model, as in R. With `responses`, only its right side: `~ treatment + age`."""
    responses: Annotated[list[ColumnName], Role.RESERVED] = Field(default_factory=list, max_length=10_000)
    """Columns that each take a turn as the response."""
    by: Annotated[list[ColumnName], Role.LABEL, Role.RESERVED] = Field(default_factory=list, max_length=20)
    """Columns whose combinations are the groups."""
    p_adjust: Literal["none", "holm", "bh"] = "none"
    """How each term's p-values allow for their number. `holm` bounds the chance of any false finding, and `bh` the
    share of findings that are false."""


class ManyCoefficients(Reply):
    """A row for each group, response and term, in that order. An aliased term or a failed fit has nulls."""

    groups: Groups
    """The columns of `by`."""
    response: TextColumn
    """The fit's response."""
    term: TextColumn
    """The column of the model, such as `Intercept` or `g[T.b]`."""
    estimate: FloatColumn
    """The coefficient."""
    std_error: FloatColumn
    """Its standard error."""
    statistic: FloatColumn
    """The estimate over its standard error."""
    p_value: FloatColumn
    """Two-sided, for a true value of zero."""
    adjusted_p_value: FloatColumn
    """The same under `p_adjust`, among all the fits that test this term."""
    conf_low: FloatColumn
    """The lower end of the confidence interval, which is not adjusted."""
    conf_high: FloatColumn
    """Its upper end."""


class ManyFits(Reply):
    """A row for each group and response, in that order."""

    groups: Groups
    """The columns of `by`."""
    response: TextColumn
    """The fit's response."""
    event: LabelColumn = None
    """For a response of two labels, the one whose probability is modelled."""
    n_obs: IntegerColumn
    """The rows that are complete, and have a positive weight; 0 if the fit failed."""
    r_squared: FloatColumn
    """The share of the total sum of squares that is explained. Null for a GLM."""
    sigma: FloatColumn
    """The residual standard error. Null for a GLM."""
    deviance: FloatColumn
    """For a linear model, the residual sum of squares."""
    pearson_dispersion: FloatColumn
    """The sum of the squared Pearson residuals, over their degrees of freedom."""
    error: TextColumn
    """If the fit failed, the code of its cause."""
    warnings: TextColumn
    """The codes of the fit's warnings, if it has any, with commas between them."""


class ManyResponse(ModelResponse):
    """Every fit, in two tables by column."""

    coefficients: ManyCoefficients
    fits: ManyFits
