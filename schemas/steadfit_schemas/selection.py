"""POST /select"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import FormulaText, Reply, conflict
from steadfit_schemas.common import Coefficient, RegressionRequest, Response, WithLevel
from steadfit_schemas.ols import OlsSummary

Threshold = Annotated[float, Field(gt=0, le=1)]


class SelectRequest(WithLevel, RegressionRequest):
    """The formula lists the candidate terms. A factor moves whole, and an interaction needs its margins."""

    method: Literal["stepwise", "forward", "backward"] = "stepwise"
    """How to search."""
    criterion: Literal["aic", "bic", "cp", "adj_r_squared", "f_test"] = "aic"
    """What makes one model better than another."""
    start: Literal["empty", "full"] = "empty"
    """Where a stepwise search begins: at the `keep` terms, or with every candidate."""
    p_enter: Threshold | None = None
    """With `f_test`, a term enters below this p-value. If absent: 0.5 forward, 0.15 stepwise."""
    p_remove: Threshold | None = None
    """With `f_test`, a term leaves above this p-value. If absent: 0.1 backward, 0.15 stepwise."""
    keep: list[FormulaText] = Field(default_factory=list, max_length=2000)
    """Terms that stay in every model, with their margins."""
    max_terms: Annotated[int, Field(ge=0)] | None = None
    """The most terms that the selected model may have."""

    @property
    def entry_threshold(self) -> float:
        return self.p_enter or (0.5 if self.method == "forward" else 0.15)

    @property
    def removal_threshold(self) -> float:
        return self.p_remove or (0.1 if self.method == "backward" else 0.15)

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.only_if(self.method == "stepwise", "to the method stepwise", "start")
        self.only_if(self.criterion == "f_test", "to the criterion f_test", "p_enter", "p_remove")
        self.only_if(self.method != "backward", "to methods that add terms", "p_enter")
        self.only_if(self.method != "forward", "to methods that remove terms", "p_remove")
        if self.method == "stepwise" and self.entry_threshold > self.removal_threshold:
            raise conflict(
                f"`p_enter` ({self.entry_threshold}) is above `p_remove` ({self.removal_threshold}), so a term "
                "could enter only to leave again. Raise `p_remove`."
            )
        return self


class SelectedModel(Reply):
    """The model that the search ended on."""

    terms: list[str]
    """Its terms, in the formula's order."""
    formula: str
    """Its formula, ready for the other routes."""


class SelectionStep(Reply):
    """One move of the search."""

    action: Literal["add", "remove"]
    """Whether the term entered or left."""
    term: str
    """The term."""
    statistic: float | None
    """The term's F statistic, within the larger of the two models."""
    p_value: float | None
    """Its p-value."""
    criterion_value: float | None
    """The criterion after the move; with `f_test`, the p-value."""


class SelectResponse(Response):
    """The selected model, and the way to it."""

    selected: SelectedModel
    coefficients: list[Coefficient]
    """Those of the selected model."""
    summary: OlsSummary
    steps: list[SelectionStep]
    """The moves, in order."""
