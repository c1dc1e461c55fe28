import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import OLS

from tests.reference.replay import assert_contains
from tests.support import call, warning_codes

N = 20
rng = np.random.default_rng(0)
x, z, noise = rng.normal(size=(3, N))
DATA = {"y": 1 + x - z + noise, "x": x, "z": z, "w": rng.uniform(1, 3, N)}


def diagnose(formula="y ~ x + z", **columns):
    return call("/diagnostics", data=DATA | columns, formula=formula, weights="w")


def by_deletion(row, data):
    """A row's measures from their definitions, with a fit that leaves it out."""
    root_w = np.sqrt(data["w"])
    design, y = np.column_stack([np.ones(N), data["x"], data["z"]]) * root_w[:, None], data["y"] * root_w
    whole, rest = OLS(y, design).fit(method="qr"), OLS(np.delete(y, row), np.delete(design, row, 0)).fit(method="qr")
    error, moved = y[row] - design[row] @ rest.params, design @ (whole.params - rest.params)
    return {
        "deleted_residual": error / root_w[row],
        "studentized_residual": error / np.sqrt(rest.scale + design[row] @ rest.cov_params() @ design[row]),
        "cooks_distance": moved @ moved / (3 * whole.scale),
        "covratio": np.linalg.det(rest.cov_params()) / np.linalg.det(whole.cov_params()),
    }


def test_closed_forms_match_leave_one_out_refits():
    reply, refits = diagnose(), [by_deletion(row, DATA) for row in range(N)]
    assert_contains(refits, {key: reply["observations"][key] for key in refits[0]})
    assert_allclose(reply["press"], DATA["w"] @ [refit["deleted_residual"] ** 2 for refit in refits], rtol=1e-10)


# With a far x, 1 - leverage is about 1e-11, and so is known to about five digits.
@pytest.mark.parametrize(("name", "slip", "rtol"), [("y", 1e7, 1e-10), ("y", 1e12, 1e-10), ("x", 1e6, 1e-3)])
def test_a_gross_slip_is_measured_and_flagged(name, slip, rtol):
    data = DATA | {name: np.r_[slip, DATA[name][1:]]}
    reply = diagnose(**data)
    expected = by_deletion(0, data) | {"outlier": True, "influential": True}
    assert_contains({key: values[0] for key, values in reply["observations"].items()}, expected, rtol, atol=0)
    assert reply["warnings"] == []


def test_measures_agree_with_statsmodels():
    other = OLS(DATA["y"], np.column_stack([np.ones(N), x, z])).fit().get_influence()
    expected = {
        "leverage": other.hat_matrix_diag,
        "dffits": other.dffits[0],
        "standardized_residual": other.resid_studentized_internal,
    }
    assert_contains(diagnose(w=np.ones(N))["observations"], {key: values.tolist() for key, values in expected.items()})


def test_observations_can_be_cut_to_the_flagged_rows_or_none():
    every, flagged, none = (
        call("/diagnostics", data=DATA, formula="y ~ x + z", observations=shown)["observations"]
        for shown in ("all", "flagged", "none")
    )
    rows = np.flatnonzero(np.any([every[flag] for flag in ("outlier", "high_leverage", "influential")], axis=0))
    assert 0 < len(rows) < N
    assert flagged == {key: [values[row] for row in rows] for key, values in every.items()}
    assert none == {key: [] for key in every}


@pytest.mark.parametrize(
    ("formula", "key", "null_rows", "code"),
    [
        ("y ~ x + first", "cooks_distance", [0], "leverage_one"),
        ("I(x + first) ~ x", "studentized_residual", [0], "no_deleted_variance"),
        ("y ~ 0", "cooks_distance", range(N), "no_predictors"),
        ("I(2 * x) ~ x", "standardized_residual", range(N), "perfect_fit"),
        ("y ~ C(x)", "deleted_residual", range(N), "saturated_model"),
    ],
)
def test_a_null_measure_comes_with_its_reason(formula, key, null_rows, code):
    reply = diagnose(formula, first=np.arange(N) == 0)
    assert [row for row, value in enumerate(reply["observations"][key]) if value is None] == list(null_rows)
    assert warning_codes(reply) == {code}
