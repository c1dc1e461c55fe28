"""POST /predict-interval"""

from steadfit_schemas.base import FloatColumn, IntegerColumn, Reply, Table
from steadfit_schemas.common import RegressionRequest, Response, WithLevel


class PredictRequest(WithLevel, RegressionRequest):
    """A linear model, and the rows to predict."""

    new_data: Table
    """The rows to predict. A weighted fit needs its weights column here too."""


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


class PredictResponse(Response):
    """Predictions with their intervals."""

    response: str
    """The scale of the predictions, such as `log(price)`."""
    predictions: Predictions
