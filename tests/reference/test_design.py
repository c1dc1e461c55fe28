import pytest

from tests.reference.replay import cases, replay


@pytest.mark.parametrize("case", cases("design.json"))
def test_reply_agrees_with_r(case):
    replay(case, rtol=1e-7, atol=1e-9)
