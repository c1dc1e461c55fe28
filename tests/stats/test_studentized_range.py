import math

import numpy as np
import pytest
from scipy import special, stats

from steadfit.stats.studentized_range import quantile, tail


@pytest.mark.parametrize(("n_means", "df"), [(3, 1), (3, 8), (10, 30), (200, 3), (200, 5000)])
def test_tail_matches_scipy(n_means, df):
    q = np.array([4.0, 0.0, 1e-9, 1.0, 6.5])
    assert tail(q, n_means, df) == pytest.approx(stats.studentized_range.sf(q, n_means, df), rel=1e-6)


def test_the_far_tail_tends_to_bonferronis_bound():
    bound = 6 * 2 * special.stdtr(100_000, -30 / math.sqrt(2))
    assert tail(np.array([30.0]), 4, 100_000) == pytest.approx(bound, rel=1e-8, abs=0)


@pytest.mark.parametrize("n_means", [2, 3, 40])
def test_quantile_inverts_the_tail(n_means):
    assert tail(np.array([quantile(0.99, n_means, 12)]), n_means, 12) == pytest.approx(0.01, rel=1e-9)
