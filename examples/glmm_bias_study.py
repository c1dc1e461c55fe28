"""Should a unit's conditional bias under a GLMM include its area's effect? The service leaves it out.

    uv run python examples/glmm_bias_study.py

This compares both forms of the min-max predictor with the plug-in one. It calls the statistics directly,
since the service offers only one form.
"""

from collections.abc import Iterator

import numpy as np
from client import print_table

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL, POISSON, Family
from steadfit.stats.glm.links import LINKS
from steadfit.stats.glm.model import Model
from steadfit.stats.matrix import Matrix
from steadfit.stats.mixed.areas import by_area
from steadfit.stats.mixed.generalised import GeneralisedPredictor
from steadfit.stats.mixed.influence import conditional_biases, extremes
from steadfit.stats.survey.remainder import Block

AREAS, UNITS, RUNS = 30, 100, 1000


def squared_errors(rng: np.random.Generator, family: Family, sampled: int, fault: str) -> Floats:
    """Of the plug-in predictor, then of min-max without and with the area term, on one new population."""
    link, area = LINKS[family.canonical_link], np.arange(AREAS).repeat(UNITS)
    x = np.column_stack([np.ones(len(area)), rng.normal(size=len(area))])
    effects = rng.normal(0, 0.4 if family is POISSON else 0.8, AREAS)
    effects[:3] += 1.2 * ("areas" in fault)
    mu = link.mean(x @ [1.0 if family is POISSON else -1.0, 0.5] + effects[area])
    outlier = (rng.random(len(area)) < 0.02) & ("units" in fault)
    y = 1.0 * (
        rng.poisson(mu * np.where(outlier, 10, 1)) if family is POISSON else (rng.random(len(mu)) < mu) | outlier
    )
    drawn = np.arange(len(area)) % UNITS < sampled
    basis, triangle = np.linalg.qr(x[drawn])
    model = Model(Matrix.plain(x[drawn]), y[drawn], np.ones(drawn.sum()), 0.0, family, link)
    frame = [Block(Matrix.plain(x[~drawn]), 0.0, 1.0, np.ones((~drawn).sum()), area[~drawn])]
    layout = by_area(basis, area[drawn], AREAS)
    predictor = GeneralisedPredictor(layout, model, np.linalg.inv(triangle), frame, np.zeros(2), "minmax")
    result = predictor.predict(model.y)
    fit = result.fit
    units, areas = predictor.weights(model.y, fit, predictor.remainder(fit.coefficients, fit.effects))
    biases = extremes(conditional_biases(units.times(fit.residuals), areas.times(fit.effects)))
    predictions = np.array([result.plain, result.robust, result.plain - (biases.low + biases.high) / 2])
    return np.square(predictions - np.bincount(area[~drawn], y[~drawn])).sum(axis=1)


def rows() -> Iterator[list[object]]:
    rng = np.random.default_rng(1)
    for family, faults in ((POISSON, ("none", "units", "areas", "units and areas")), (BINOMIAL, ("none", "units"))):
        for fault in faults:
            cells = []
            for sampled in (5, 20):
                plain, *robust = np.sum([squared_errors(rng, family, sampled, fault) for _ in range(RUNS)], axis=0)
                cells += [f"{100 * mse / plain:.0f}" for mse in robust]
            yield [family.name, fault, *cells]


if __name__ == "__main__":
    print_table(["Family", "Outliers", "n = 5, without", "n = 5, with", "n = 20, without", "n = 20, with"], rows())
