import pytest

from tests.reference.replay import cases, replay


@pytest.mark.parametrize("case", cases("models.json") + cases("help_pages.json"))
def test_reply_agrees_with_r(case):
    replay(case, rtol=1e-5, atol=1e-8)  # R's refits within `anova` and `step` stop early
