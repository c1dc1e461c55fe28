"""The steps open to a linear model, by rotating its triangle. R: `add1`, `drop1`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from steadfit.stats.arrays import divide
from steadfit.stats.inference import FTest, f_test
from steadfit.stats.linear.submodels import Submodel, gains, losses, with_term, without_term
from steadfit.stats.selection.space import Criterion, SearchSpace
from steadfit.stats.selection.stepwise import Action, Step


@dataclass(frozen=True)
class LinearPosition:
    """A linear model on a search's path. See `stepwise.Position`."""

    space: SearchSpace
    criterion: Criterion
    model: Submodel

    @property
    def terms(self) -> frozenset[int]:
        """The terms that are in."""
        return frozenset(self.model.terms)

    @property
    def rank(self) -> int:
        """The number of coefficients."""
        return self.model.rank

    @property
    def value(self) -> float:
        """The criterion, as it is reported."""
        return self.space.value(self.criterion, self.model.ss_error, self.rank)

    @property
    def cost(self) -> float:
        """The criterion, turned so that lower is better."""
        return self.space.cost(self.criterion, self.model.ss_error, self.rank)

    def steps(self, entering: Sequence[int], leaving: Sequence[int]) -> list[Step]:
        """The addition of each term that adds to the rank and leaves a residual, and each removal."""
        before, df = self.model.ss_error, self.space.criteria.n_obs - self.rank
        steps = [
            self._step("remove", term, f_test(loss.sum_sq, loss.df, divide(before, df), df), before + loss.sum_sq)
            for term, loss in zip(leaving, losses(self.model, leaving) if leaving else (), strict=True)
        ]
        for term, gain in zip(entering, gains(self.model, entering) if entering else (), strict=True):
            if 0 < gain.df < df and before > 0:
                after, left = before - gain.sum_sq, df - gain.df
                if after < 1e-6 * before:  # the difference has lost its digits
                    after = with_term(self.model, term).ss_error
                steps.append(self._step("add", term, f_test(gain.sum_sq, gain.df, after / left, left), after))
        return steps

    def after(self, step: Step) -> "LinearPosition":
        """The model that the step leads to."""
        return replace(self, model=(with_term if step.action == "add" else without_term)(self.model, step.term))

    def _step(self, action: Action, term: int, test: FTest, ss_error: float) -> Step:
        rank = self.rank + (test.df1 if action == "add" else -test.df1)
        exact = ss_error <= self.space.full.ss_noise
        return Step(action, term, test, rank, self.space.cost(self.criterion, ss_error, rank), exact)
