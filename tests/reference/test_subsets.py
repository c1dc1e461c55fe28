import pytest

from tests.reference.replay import cases, replay


@pytest.mark.parametrize("case", cases("subsets.json"))
def test_best_subsets_agree_with_leaps(case):
    replay(case)
