import pytest

from tests.reference.replay import cases, replay


@pytest.mark.parametrize("case", cases("many.json"))
def test_each_fit_agrees_with_r(case):
    replay(case, rtol=1e-6)
