"""Every route's report, on ordinary, hostile, degenerate and large input."""

import re

import numpy as np
import orjson
import pytest

from steadfit import examples
from steadfit.operations import OPERATIONS
from tests.reports.reading import Page, report
from tests.support import ROOT, call

RESIDUAL_PLOTS = ["Residuals against fitted", "Normal Q-Q", "Scale-location", "Residuals against leverage"]
PLOTS = {
    "fit_ols": RESIDUAL_PLOTS,
    "diagnose": RESIDUAL_PLOTS,
    "select_terms": ["BIC by size", "R-squared by size"],
    "predict_interval": ["The fit, with both bands", "Predictions"],
    "smooth": ["The smoother"],
    "fit_glm": ["Observed against fitted", *RESIDUAL_PLOTS],
    "fit_many": ["area"],
    "survey_estimate": ["Estimates by domain"],
    "fay_herriot": ["Area estimates"],
    "robust_total": ["Conditional biases", "Domain totals"],
    "small_area": ["Domain totals", "Domain means"],
    "simulate": ["Errors by method", "Mean squared error"],
    "describe_table": [],
}
LINE = {"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}
FIRMS = examples.SAMPLED_FIRMS


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_each_example_has_both_reports(operation):
    text = report(operation.path, "text", **operation.example)
    page = Page(report(operation.path, "html", **operation.example))
    assert list(page.plots) == PLOTS[operation.id]
    assert "table" in page.tags
    assert not page.tags & {"script", "link", "a"}
    assert [figure for figure in re.findall(r"\d[\d,]*\.\d+", text) if figure not in page.text] == []


def test_text_agrees_with_json_and_puts_warnings_first():
    fields = {**examples.OLS, "data": {**examples.FLATS, "rent": [None, *examples.FLATS["rent"][1:]]}}
    lines = report("/fit/ols", "text", **fields).splitlines()
    assert lines[0].startswith("Warning (rows_dropped)")
    for line, record in zip(
        lines[lines.index("Coefficients:") + 2 :], call("/fit/ols", **fields)["coefficients"], strict=False
    ):
        term, *cells = line.split()
        expected = [record[key] for key in ("estimate", "std_error", "conf_low", "conf_high", "statistic")]
        assert (term, list(map(float, cells[:5]))) == (record["term"], pytest.approx(expected, rel=2e-3))


def test_optional_parts_of_a_linear_model_are_shown():
    options = {"anova_type": 2, "hypotheses": ["area = 10"], "compare": "district", "reduced_formula": "rent ~ area"}
    options |= {"confidence_region": ["Intercept", "area"], "include": ["covariance_matrix"], "level": 0.9}
    page = Page(report("/fit/ols", "html", **examples.OLS, **options))
    for part in ("Analysis of variance", "area = 10", "old - new", "Reduced model", "Covariance of the", "90% low"):
        assert part in page.text
    assert {"Intercept", "area"} <= set(page.plots["Confidence ellipse"])


def test_the_path_names_each_move():
    page = Page(report("/select", "html", **examples.OLS, method="forward"))
    assert {"+ area", "+ district"} <= set(page.plots["Selection path"])


def test_a_winner_without_terms_has_every_criterion():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [3, 1, 4, 4, 1, 3]}
    lines = report("/select", "text", data=data, formula="y ~ x", method="exhaustive").splitlines()
    # x explains nothing, so SSE / s^2 is the full model's 4 df, and Cp = 4 - 6 + 2.
    assert next(line for line in lines if "(none)" in line).split()[3] == "0.00"


def test_area_models_name_their_baselines():
    rng = np.random.default_rng(0)
    units = {"y": rng.normal(size=40), "g": ["a", "b"] * 20, "area": np.arange(40) // 5, "v": np.ones(40)}
    small_area = report(
        "/small-area",
        "text",
        sample=units,
        nonsampled=units | {"y": -units["y"]},
        formula="y ~ g",
        domain="area",
        mse="none",
    )
    assert "baseline: 'a' for 'g'" in small_area
    assert "baseline: 'a' for 'g'" in report("/fay-herriot", "text", data=units, formula="y ~ g", sampling_variance="v")


def test_treated_units_are_labelled():
    fields = orjson.loads((ROOT / "examples" / "business_survey.json").read_bytes())
    treated = [unit["id"] for unit in call("/robust-total", **fields)["influential"] if unit["treated"]]
    assert treated
    assert {"Threshold", *treated} <= set(Page(report("/robust-total", "html", **fields)).plots["Conditional biases"])


def test_labels_stay_text(caplog):
    shown = {
        "<script>a()</script>": "<script>a()</script>",
        "$\\bad{$ 東京": "$\\bad{$ 東京",
        "\x1b[2J\n\u202e": r"\x1b[2J\n\u202e",
    }
    fields = examples.ROBUST_TOTAL | {
        "sample": FIRMS | {"region": [label for label in shown for _ in range(4)]},
        "population_totals": examples.FIRM_TOTALS | {"region": list(shown)},
    }
    text, page = report("/robust-total", "text", **fields), Page(report("/robust-total", "html", **fields))
    assert text.replace("\n", "").isprintable()
    assert "script" not in page.tags
    for label in shown.values():
        assert label in text
        assert label in page.text
        assert label in page.plots["Domain totals"]
    assert caplog.records == []


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/fit/ols", {"data": {"x": [1, 2], "y": [1, 3]}, "formula": "y ~ x"}),
        ("/fit/ols", {"data": LINE, "formula": "y ~ x + I(2 * x)", "anova_type": 1}),
        ("/diagnostics", {"data": {"y": [5]}, "formula": "y ~ 1", "include": ["dfbetas"]}),
        ("/fit/glm", {"data": LINE, "formula": "y ~ x"}),
        ("/select", {"data": LINE, "formula": "y ~ x", "method": "exhaustive"}),
        ("/predict-interval", {"data": LINE, "formula": "y ~ x", "new_data": {"x": [None]}}),
        ("/small-area", {**examples.SMALL_AREA, "mse": "none", "replicates": None, "seed": None}),
    ],
)
def test_undefined_values_are_shown_as_such(path, fields):
    text, page = report(path, "text", **fields), Page(report(path, "html", **fields))
    for content in (text, page.text):
        assert "NA" in content
        assert not re.search(r"\b(nan|inf|None)\b", content)


def test_a_large_table_gives_a_small_report_that_keeps_its_outlier():
    x, noise = np.random.default_rng(1).normal(size=(2, 50_000))
    noise[12_345] = 40
    fields = {"data": {"x": x, "y": x + noise}, "formula": "y ~ x"}
    text, html = report("/diagnostics", "text", **fields), report("/diagnostics", "html", **fields)
    assert "Showing 20 of 50,000" in text
    assert "\n12345 " in text
    assert len(html) < 1_000_000
    assert "12345" in Page(html).plots["Normal Q-Q"]


def test_many_domains_are_ranked_with_their_ends_named():
    names, sizes = [f"d{index}" for index in range(3000)], np.arange(3000) + 5
    sample = FIRMS | {"region": names[:12]}
    totals = {"region": names, "firms": sizes, "staff": sizes * 10}
    page = Page(
        report("/robust-total", "html", **examples.ROBUST_TOTAL | {"sample": sample, "population_totals": totals})
    )
    assert {"Rank of the domain", "d2999"} <= set(page.plots["Domain totals"])
    assert "Showing 200 of 3,000" in page.text


def test_an_editing_list_rounds_each_variable_by_itself():
    sample = {"w": [10] * 4, "sales": [1000, 2000, 3000, 90_000], "rate": [0.01, 0.02, 0.03, 0.4]}
    text = report("/survey-estimate", "text", sample=sample, weights="w", variables=["sales", "rate"])
    assert re.search(r"rate +row 3 +0\.4", text)


def test_many_fits_without_an_intercept_plot_every_term():
    data = dict(zip("yab", np.random.default_rng(0).normal(size=(3, 20)), strict=True)) | {"g": [1, 2] * 10}
    assert list(Page(report("/fit/many", "html", data=data, formula="y ~ 0 + a + b", by=["g"])).plots) == ["a", "b"]


@pytest.mark.parametrize("ids", [["a", None], [1.5, None]])
def test_a_missing_id_is_shown_as_missing(ids):
    request = {"data": LINE, "formula": "y ~ x", "new_data": {"x": [1, 2], "k": ids}, "id": "k"}
    for content in (report("/predict-interval", "text", **request), report("/predict-interval", "html", **request)):
        assert not re.search(r"\b(nan|None)\b", content)


def test_a_long_table_of_subsets_keeps_the_selected_one():
    x = np.random.default_rng(0).normal(size=(17, 200))
    data = {f"x{j}": x[j] for j in range(16)} | {"y": x[:14].sum(axis=0) + x[16]}
    text = report("/select", "text", data=data, formula="y ~ .", method="exhaustive", n_best=20)
    assert re.search(r"\n +1[456] .* selected ", text)


def test_a_plot_says_how_many_fits_it_leaves_out_and_names_its_ends():
    x, y, z = np.random.default_rng(0).normal(size=(3, 82))
    data = {"x": x, "y": y, "z": z, "g": [f"g{min(row // 4, 20):02}" for row in range(82)]}
    page = Page(report("/fit/many", "html", data=data, formula="~ x", responses=["y", "z"], by=["g"]))
    assert "with no value to show: 2." in page.text
    assert len(re.findall(r"g\d\d, [yz]", str(page.plots["x"]))) == 2


def test_an_axis_of_billions_has_short_numbers():
    sample = {"y": [8e8, 9e8, 11e8, 12e8], "w": [5] * 4, "d": list("aabb")}
    page = Page(report("/survey-estimate", "html", sample=sample, weights="w", variables=["y"], domains=["d"]))
    assert "10 bn" in page.plots["Estimates by domain"]
