"""POST /predict-interval"""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Reply, Role, conflict
from steadfit_schemas.common import ModelResponse, WithLevel
from steadfit_schemas.portable_model import PortableModel
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import BooleanColumn, FloatColumn, IntegerColumn, Table


class PredictRequest(WithTables, WithLevel):
    """A linear model, as `data` and `formula` or as a stored `model`, and the rows to predict."""

    data: Table = None
    """The observations to fit."""
    formula: FormulaText | None = None
    """The model, as in R."""
    weights: Annotated[ColumnName | None, Role.RESERVED] = None
    """A column of precision weights."""
    model: PortableModel | None = None
    """What /fit/ols returns with `include` model, in place of the three fields above."""
    new_data: Table
    """The rows to predict. A weighted fit needs its weights column here too."""
    simultaneous: Literal["none", "bonferroni", "scheffe"] = "none"
    """Widens the intervals so that `level` holds for all rows at once."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.only_if(self.model is None, "without `model`", "data", "formula", "weights")
        if self.model is None and (self.data is None or self.formula is None):
            raise conflict("Give `data` and `formula`, or a `model` from /fit/ols.")
        return self


class Predictions(Reply):
    """One row per row of `new_data`, as a table by column. Null where an input is missing."""

    row: IntegerColumn
    """The row's position in `new_data`, from 0."""
    fitted: FloatColumn
    """The predicted mean."""
    std_error: FloatColumn
    """Its standard error."""
    mean_low: FloatColumn
    """The lower end of the interval for the mean."""
    mean_high: FloatColumn
    """The upper end of the interval for the mean."""
    prediction_low: FloatColumn
    """The lower end of the interval for a new observation."""
    prediction_high: FloatColumn
    """The upper end of the interval for a new observation."""
    extrapolated: BooleanColumn
    """A predictor is outside its fitted range, or the row has more leverage than any fitted row."""


class PredictResponse(ModelResponse):
    """Predictions with their intervals."""

    response: str
    """The scale of the predictions, such as `log(price)`."""
    predictions: Predictions
