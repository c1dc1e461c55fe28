"""The steps open to a GLM. R: `add1.glm`, `drop1.glm`.

Each candidate starts from its neighbour, the current model, and borrows that one's information. So most cost a few
products with the design, and no X'WX of their own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Integers
from steadfit.stats.glm.fit import Fit, derivatives, fit_glm, has_one_peak
from steadfit.stats.glm.goodness import log_likelihood
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.negative_binomial import fit_likelihood
from steadfit.stats.glm.scoring import approach
from steadfit.stats.inference import InformationCriterion, f_test, penalty_of
from steadfit.stats.least_squares import invert_triangle
from steadfit.stats.linear.fit import fit_linear
from steadfit.stats.linear.submodels import Submodel, submodel, term_columns, with_term, without_term
from steadfit.stats.selection.stepwise import Action, Step

SETTLED = 1e-9  # the deviance left to gain, over the dispersion


@dataclass(frozen=True)
class GlmSpace:
    """The candidate terms of a GLM, and the criterion that compares its submodels."""

    model: Model  # with every column
    spans: Sequence[range]
    criterion: InformationCriterion
    dispersion: float | None  # for a quasi family, that of the model with every candidate

    @property
    def penalty(self) -> float:
        """What each parameter adds to the criterion."""
        return penalty_of(self.criterion, len(self.model.y))

    def columns(self, terms: frozenset[int]) -> Integers:
        """The columns of the intercept and of these terms."""
        return term_columns(self.model.x, self.spans, sorted(terms))


@dataclass(frozen=True)
class GlmPosition:
    """A GLM on a search's path. See `stepwise.Position`."""

    candidates: GlmSpace
    terms: frozenset[int]
    fit: Fit

    @property
    def rank(self) -> int:
        """The number of coefficients."""
        return self.fit.qr.rank

    @property
    def value(self) -> float:
        """AIC or BIC. A quasi family has the deviance over one dispersion in place of its likelihood."""
        fit, dispersion = self.fit, self.candidates.dispersion
        misfit = -2 * log_likelihood(fit) if dispersion is None else fit.deviance / dispersion
        return misfit + self.candidates.penalty * fit.n_parameters

    @property
    def cost(self) -> float:
        """The steps' costs are changes in the criterion."""
        return 0.0

    def steps(self, entering: Sequence[int], leaving: Sequence[int]) -> list[Step]:
        """Each step that can be fitted. An addition must also add to the rank, and leave a residual."""
        fit, spans = self.fit, self.candidates.spans
        model = replace(self.candidates.model, family=fit.model.family)  # as in R, theta is held within a step
        score, information = derivatives(model, fit.eta, fit.mu, observed=False)
        working = fit_linear(model.x, fit.eta - model.offset + score / information, information)
        here = submodel(working, spans, sorted(self.terms))
        moves: list[tuple[Action, int, Submodel]] = [("remove", term, without_term(here, term)) for term in leaving]
        for term in entering if fit.dispersion > 0 else ():
            if here.rank < (larger := with_term(here, term)).rank < len(model.y):
                moves.append(("add", term, larger))
        steps = (self._step(action, term, to.rank - here.rank, self._deviance(model, to)) for action, term, to in moves)
        return [step for step in steps if not math.isnan(step.cost)]

    def after(self, step: Step) -> "GlmPosition":
        """The model that the step leads to."""
        terms, start = self.terms ^ {step.term}, np.zeros(self.candidates.model.x.n_columns)
        start[self.candidates.columns(self.terms)] = self.fit.coefficients
        model = replace(self.candidates.model, family=self.fit.model.family)
        columns = self.candidates.columns(terms)
        return GlmPosition(self.candidates, terms, fit_likelihood(model.select(columns), start[columns]))

    def _step(self, action: Action, term: int, rise: int, deviance: float) -> Step:
        fit, family = self.fit, self.fit.model.family
        change, scale = deviance - fit.deviance, self.candidates.dispersion or fit.dispersion
        test = f_test(abs(change), abs(rise), scale, fit.df_dispersion - max(rise, 0))
        misfit = np.divide(change, scale)  # as in R, a gamma's change in deviance is scaled by the current dispersion
        if family.name == "gaussian":
            misfit = len(fit.mu) * np.log(np.divide(deviance, fit.deviance))
        return Step(action, term, test, self.rank + rise, float(misfit) + self.candidates.penalty * rise)

    def _deviance(self, model: Model, there: Submodel) -> float:
        """NaN if the candidate has no valid fit."""
        columns, rows = there.columns[there.kept], there.work[: there.rank]
        root = np.zeros((model.x.n_columns, there.rank))
        root[columns] = invert_triangle(rows[:, columns])
        start = root @ rows[:, -1]
        if self.fit.is_regular and has_one_peak(model) and not model.can_overshoot:
            start, settled = approach(model, start, root, SETTLED * self.fit.dispersion)
            if settled:
                return model.deviance(model.link.mean(model.x.dot(start) + model.offset))
        try:
            return fit_glm(model.select(np.sort(columns)), start[np.sort(columns)]).deviance
        except Refusal:
            return math.nan


def position_at(candidates: GlmSpace, terms: frozenset[int]) -> GlmPosition:
    """The model with these terms."""
    return GlmPosition(candidates, terms, fit_likelihood(candidates.model.select(candidates.columns(terms))))
