"""POST /select"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import FormulaText, Label, Reply, conflict
from steadfit_schemas.common import Coefficient, ModelResponse, RegressionRequest, WithLevel, WithResponse
from steadfit_schemas.glm import GlmSummary
from steadfit_schemas.ols import OlsSummary
from steadfit_schemas.portable_model import PortableModel

PValueCutoff = Annotated[float, Field(gt=0, le=1)]


class SelectRequest(WithResponse, WithLevel, RegressionRequest):
    """The formula lists the candidate terms. A factor moves whole, and an interaction needs its margins."""

    method: Literal["stepwise", "forward", "backward", "exhaustive"] = "stepwise"
    """How to search. `exhaustive` finds the best of all subsets, by leaps and bounds."""
    criterion: Literal["aic", "bic", "cp", "adj_r_squared", "r_squared", "f_test"] = "aic"
    """What makes one model better than another. `r_squared` needs `exhaustive` and `max_terms`; `f_test` needs
    another method."""
    start: Literal["empty", "full"] = "empty"
    """Where a stepwise search begins: at the `keep` terms, or with every candidate."""
    p_enter: PValueCutoff | None = None
    """With `f_test`, a term enters below this p-value. If absent: 0.5 forward, 0.15 stepwise."""
    p_remove: PValueCutoff | None = None
    """With `f_test`, a term leaves above this p-value. If absent: 0.1 backward, 0.15 stepwise."""
    keep: list[FormulaText] = Field(default_factory=list, max_length=2000)
    """Terms that stay in every model, with their margins."""
    max_terms: Annotated[int, Field(ge=0)] | None = None
    """The most terms that the selected model may have."""
    n_best: Annotated[int, Field(ge=0, le=20)] = 1
    """With `exhaustive`, how many subsets of each size to list. 0 seeks only the best of all, and is much faster."""
    max_seconds: Annotated[float, Field(gt=0)] = 30
    """With `exhaustive`, when to settle for the best found. At most half of the job's time limit is used."""
    include: list[Literal["model"]] = Field(default_factory=list)
    """Optional, bulky parts of the reply."""

    @property
    def starts_full(self) -> bool:
        """Whether the search begins with every candidate."""
        return self.method == "backward" or self.start == "full"

    @property
    def entry_threshold(self) -> float:
        """`p_enter`, or the method's default."""
        return self.p_enter or (0.5 if self.method == "forward" else 0.15)

    @property
    def removal_threshold(self) -> float:
        """`p_remove`, or the method's default."""
        return self.p_remove or (0.1 if self.method == "backward" else 0.15)

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        exhaustive = self.method == "exhaustive"
        if not self.is_linear and (exhaustive or self.criterion not in ("aic", "bic")):
            raise conflict(
                "A GLM is selected by the `method` stepwise, forward or backward, on the `criterion` aic or bic."
            )
        if exhaustive and self.criterion == "f_test":
            raise conflict("The criterion f_test judges steps, and the method exhaustive takes none. Change either.")
        if self.criterion == "r_squared" and not (exhaustive and self.max_terms is not None):
            raise conflict(
                "Every term raises r_squared, so that criterion needs the method exhaustive and `max_terms`."
            )
        self.only_if(exhaustive, "to the method exhaustive", "n_best", "max_seconds")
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
    """The model that a search started from, or ended on."""

    terms: list[str]
    """Its terms, in the formula's order."""
    formula: str
    """Its formula, ready for the other routes."""
    criterion_value: float | None
    """Its criterion. Null with `f_test`."""


class SelectionStep(Reply):
    """One move of the search."""

    action: Literal["add", "remove"]
    """Whether the term entered or left."""
    term: str
    """The term."""
    statistic: float | None
    """The term's F statistic, or chi-square where the dispersion is 1, within the larger of the two models."""
    p_value: float | None
    """Its p-value."""
    criterion_value: float | None
    """The criterion after the move; with `f_test`, the p-value. For a quasi family it is QAIC or QBIC."""


class BestSubset(Reply):
    """A subset with one of the least residual sums of squares for its number of terms."""

    size: int
    """The number of terms, kept ones included. A factor counts once, and the intercept does not count."""
    terms: list[str]
    """The terms, in the formula's order."""
    ss_error: float
    """The residual sum of squares."""
    r_squared: float | None
    """The share of the total sum of squares that it explains."""
    adj_r_squared: float | None
    """That share, adjusted for the number of coefficients."""
    cp: float | None
    """Mallows' Cp, scaled by the variance of the model with every candidate."""
    aic: float | None
    """Akaike's criterion, as in `summary`."""
    bic: float | None
    """Schwarz's criterion, as in `summary`."""


class SelectResponse(ModelResponse):
    """The selected model, and the way to it."""

    selected: SelectedModel
    coefficients: list[Coefficient]
    """Those of the selected model."""
    summary: OlsSummary | GlmSummary
    """As /fit/ols gives it for a linear model, and /fit/glm for any other."""
    steps: list[SelectionStep]
    """The moves, in order. Empty with `exhaustive`."""
    start: SelectedModel | None = None
    """Where the steps began."""
    ending: Literal["no_improvement", "max_terms", "no_moves"] | None = None
    """Why they ended: no move improves the criterion or passes its test, the model has `max_terms`, or none is left."""
    best_by_size: list[BestSubset] | None = None
    """With `exhaustive`, the `n_best` subsets of each size, best first. If terms differ in their numbers of
    columns, the selected model may not be among them."""
    proven_optimal: bool | None = None
    """With `exhaustive`, whether the search finished. If not, the subsets are the best found in the time."""
    event: Label | bool | None = None
    """For a response of two values, the one whose probability is modelled."""
    model: PortableModel | None = None
