from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from steadfit.stats.glm.families import FAMILIES
from steadfit.stats.glm.moments import huber_moments


@pytest.mark.parametrize("c", [0.4, 1.345, 3.0])
@pytest.mark.parametrize(
    ("family", "mu", "precision", "law"),
    [
        ("gaussian", 2.0, 4.0, stats.norm()),
        ("gamma", 2.0, 0.6, stats.gamma(0.6)),
        ("gamma", 2.0, 30.0, stats.gamma(30)),
        ("poisson", 0.02, 1.0, stats.poisson(0.02)),
        ("poisson", 4.3, 1.0, stats.poisson(4.3)),
        ("poisson", 70.0, 2.5, stats.poisson(175)),
        ("binomial", 0.03, 1.0, stats.bernoulli(0.03)),
        ("binomial", 0.5, 1.0, stats.bernoulli(0.5)),
        ("binomial", 0.97, 1.0, stats.bernoulli(0.97)),
        ("binomial", 0.3, 17.0, stats.binom(17, 0.3)),
    ],
)
def test_closed_forms_match_sums_and_integrals(family, mu, precision, law, c):
    def expect(function):
        if family in ("poisson", "binomial"):
            counts = np.arange(600)
            return law.pmf(counts) @ function((counts - mean) / spread)
        knots = np.clip([-np.inf, mean - c * spread, mean + c * spread, np.inf], *law.support())
        return sum(
            integrate.quad(lambda y: law.pdf(y) * function((y - mean) / spread), low, high)[0]
            for low, high in pairwise(knots)
        )

    mean, spread = law.mean(), law.std()
    moments = huber_moments(FAMILIES[family], np.array([mu]), np.array([precision]), c)
    wanted = [
        expect(f)
        for f in (lambda r: np.clip(r, -c, c), lambda r: np.clip(r, -c, c) * r, lambda r: np.clip(r, -c, c) ** 2)
    ]
    assert np.concatenate([moments.psi, moments.psi_r, moments.psi_squared]) == pytest.approx(wanted, abs=1e-8)
