"""POST /predict-interval"""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Label, Reply, Role, conflict
from steadfit_schemas.common import ModelResponse, WithCovariance, WithLevel, WithResponse
from steadfit_schemas.portable_model import PortableModel
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import BooleanColumn, FloatColumn, IntegerColumn, LabelColumn, Table

FITTING = ("data", "formula", "weights", "family", "link", "event", "covariance", "cluster")


class PredictRequest(WithCovariance, WithResponse, WithTables, WithLevel):
    """A model, as `data` and `formula` or as a stored `model`, and the rows to predict."""

    data: Table = None
    """The observations to fit."""
    formula: FormulaText | None = None
    """The model, as in R."""
    weights: Annotated[ColumnName | None, Role.RESERVED] = None
    """A column of precision weights; for a binomial proportion, its trials."""
    model: PortableModel | None = None
    """What /fit/ols, /fit/glm or /select returns with `include` model, in place of `data` and all that fits it."""
    new_data: Table
    """The rows to predict. For the prediction interval of a weighted fit, they need its weights column too."""
    simultaneous: Literal["none", "bonferroni", "scheffe"] = "none"
    """Widens the intervals so that `level` holds for all rows at once."""
    scale: Literal["response", "link", "original"] = "response"
    """Predict the formula's left side, a GLM's linear predictor, or a transformed response in its original units."""
    id: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """A column of `new_data` to return with the predictions."""
    unseen_levels: Literal["error", "null"] = "error"
    """Whether a level that the fit did not see refuses the request, or gives its own row no prediction."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.only_if(self.model is None, "without `model`", *FITTING)
        if self.model is None and (self.data is None or self.formula is None):
            raise conflict("Give `data` and `formula`, or a stored `model`.")
        return self


class Predictions(Reply):
    """One row per row of `new_data`, as a table by column. Null where an input is missing."""

    row: IntegerColumn
    """The row's position in `new_data`, from 0."""
    id: LabelColumn = None
    """With `id`, that column."""
    fitted: FloatColumn
    """The predicted mean."""
    median: FloatColumn = None
    """On the `scale` original of a linear model: the predicted median."""
    std_error: FloatColumn
    """The standard error of `fitted`."""
    mean_low: FloatColumn
    """The lower end of the interval for the mean."""
    mean_high: FloatColumn
    """The upper end of the interval for the mean."""
    prediction_low: FloatColumn
    """The lower end of the interval for a new observation. Null for a 0/1 response, and on a GLM's link scale."""
    prediction_high: FloatColumn
    """The upper end of the interval for a new observation."""
    extrapolated: BooleanColumn
    """A predictor is outside its fitted range, or the row has more leverage than any fitted row."""


class PredictResponse(ModelResponse):
    """Predictions with their intervals."""

    response: str
    """The scale of the predictions, such as `log(price)`."""
    event: Label | bool | None = None
    """For a response of two values, the one whose probability is predicted."""
    predictions: Predictions
