"""The fitted model that a fit returns and /predict-interval takes. Callers store it: never change a version."""

from typing import Annotated, Literal

from pydantic import Field

from steadfit_schemas.base import ColumnName, FormulaText, Label, Request
from steadfit_schemas.common import FamilyName, LinkName

Count = Annotated[int, Field(ge=0, lt=2**53)]
Size = Annotated[float, Field(ge=0)]


class ModelPolynomials(Request):
    """The recurrence of one `poly` term."""

    shifts: list[float]
    """One per degree."""
    norms: list[Annotated[float, Field(gt=0)]]
    """One more than there are degrees."""


class ModelFamily(Request):
    """How the response lies about the linear predictor."""

    name: FamilyName
    """The family."""
    link: LinkName
    """Its link."""
    dispersion: Size | None = None
    """The dispersion of a new response, unless the model was saturated."""
    theta: Annotated[float, Field(gt=0)] | None = None
    """The negative binomial's, unless it is infinite."""
    df: Count | None = None
    """The degrees of freedom behind the dispersion or theta, if one was estimated."""
    binary: bool
    """Whether the response was only ever 0 or 1."""
    whole: bool = False
    """Whether the response times its weight was always a whole number."""
    event: Label | bool | None = None
    """The value whose probability is modelled."""


class ModelSmearing(Request):
    """A quadrature rule for the mean of a function of the residuals."""

    points: list[float] = Field(min_length=1, max_length=100)
    """Where the function is taken."""
    shares: list[Size]
    """The weight of each point."""
    n_obs: Annotated[Count, Field(ge=1)]
    """The number of residuals."""
    weight: Annotated[float, Field(gt=0)] = 1.0
    """The weight that a row is taken to have if it gives none."""
    excess: float
    """The fitted rows' predicted sum over their own, or 1 if chance explains the gap."""


class PortableModel(Request):
    """All that predictions need, and no row of data. Store it whole; its parts are not for reading or editing."""

    format_version: Literal[1, 2]
    """The version of this layout. Every later release reads it."""
    response: FormulaText
    """The formula's left side."""
    intercept: bool
    """Whether the first column is the intercept."""
    terms: list[Annotated[list[FormulaText], Field(min_length=1)]] = Field(max_length=2000)
    """The variables of each term."""
    offsets: list[FormulaText] = Field(max_length=2000)
    """The formula's offsets."""
    weights: ColumnName | None = None
    """The column of weights, if the fit had one."""
    levels: dict[str, Annotated[list[str], Field(min_length=1)]]
    """Each factor's levels, the baseline first."""
    polynomials: dict[str, ModelPolynomials]
    """The basis of each `poly` term."""
    ranges: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]
    """The least and the greatest fitted value of each numeric column."""
    centre: list[float]
    """What is subtracted from each column of the design."""
    centred_coefficients: list[float]
    """The coefficients of the centred columns; zero where aliased."""
    aliased: list[bool]
    """Which columns earlier ones determine."""
    alias_floors: list[Size]
    """The tolerance by which each column was judged."""
    triangle: list[list[float]]
    """The triangular factor of the centred, weighted design: a row for each column that is not aliased."""
    max_variance_ratio: Size
    """The largest leverage over weight among the fitted rows."""
    sigma: Size | None = None
    """The residual standard error, unless the model was saturated."""
    df: Count | None = None
    """The degrees of freedom of its intervals, unless they are normal."""
    sandwich: list[list[float]] | None = None
    """With a robust covariance, a root of that of `triangle` times the coefficients."""
    definitions: dict[str, FormulaText] = Field(default_factory=dict)
    """Since version 2: each variable that learnt from the data, with its means, knots or breaks written in."""
    dates: list[ColumnName] = Field(default_factory=list)
    """Since version 2: the columns that held dates."""
    family: ModelFamily | None = None
    """Since version 2: absent for least squares."""
    cautions: list[Literal["overdispersion", "separation", "boundary_fit"]] = Field(default_factory=list, max_length=3)
    """Since version 2: the fit's warnings that its predictions repeat."""
    smearing: ModelSmearing | None = None
    """Since version 2: what undoes the transform of a response."""
