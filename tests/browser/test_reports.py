"""Reports as a browser shows and prints them."""

import re
import subprocess
from base64 import b64decode

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions

from steadfit import examples
from steadfit.reports.marks import Band
from steadfit.reports.parts.bands import band_plots
from steadfit.run import run
from steadfit_schemas.prediction import PredictRequest
from tests.programs import program
from tests.reports.reading import Page, report
from tests.support import call

NAMES = [
    f"Manufacture of {what} products"
    for what in ("chemicals and chemical", "basic pharmaceutical and other medical", "computer, electronic and optical")
]
TABLES = """return Object.fromEntries([...document.querySelectorAll('section:has(table)')].map(section => [
  section.querySelector('h2').textContent,
  [...section.querySelectorAll('tr')].map(row => [...row.cells].map(cell => cell.textContent))]))"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and returns its text, its tables by title, and the texts of its plots."""

    def opened(path, **fields):
        (file := tmp_path / "report.html").write_text(html := report(path, "html", **fields))
        browser.get(file.as_uri())
        return browser.find_element(By.TAG_NAME, "main").text, browser.execute_script(TABLES), Page(html).plots

    return opened


def industries(request, scale=1):
    renamed = dict(zip(examples.FIRM_TOTALS["region"], NAMES, strict=True))
    firms = examples.SAMPLED_FIRMS
    sample = firms | {"region": [renamed[name] for name in firms["region"]]}
    sample["turnover"] = np.multiply(firms["turnover"], scale)
    return request | {"sample": sample, "population_totals": examples.FIRM_TOTALS | {"region": NAMES}}


def noise(*names, n=60):
    return dict(zip(names, np.random.default_rng(0).normal(size=(len(names), n)), strict=True))


def test_every_cell_is_on_the_printed_page(browser, show, tmp_path):
    _, tables, _ = show("/small-area", **industries(examples.SMALL_AREA, scale=1e6))
    a4 = PrintOptions()
    a4.page_width, a4.page_height, a4.shrink_to_fit = 21.0, 29.7, False
    (file := tmp_path / "report.pdf").write_bytes(b64decode(browser.print_page(a4)))
    printed = subprocess.run(
        [program("pdftotext"), "-raw", file, "-"], capture_output=True, text=True, check=True
    ).stdout
    words = {word for rows in tables.values() for row in rows[1:] for cell in row for word in cell.split()}
    assert len(tables["Domains"][0]) == 10
    assert words - set(printed.split()) == set()


def test_long_names_are_whole_and_leave_room_for_numbers_on_a_phone(browser, show):
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        _, tables, plots = show("/robust-total", **industries(examples.ROBUST_TOTAL))
        error = browser.find_element(By.CSS_SELECTOR, "tbody td:nth-child(3)").rect
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert {row[0] for row in tables["Domains"][1:]} == set(NAMES)
    assert all(name in " ".join(plots["Domain totals"]) for name in NAMES)
    assert error["x"] + error["width"] < 340


def test_small_areas_show_means_the_benchmark_the_units_and_the_smallest(show):
    rng, sizes = np.random.default_rng(1), np.arange(300) % 7 + 1
    area = np.arange(300).repeat(sizes)
    sample = {"area": area, "y": rng.gamma(9, 10, len(area)), "firm": [f"F{at}" for at in range(len(area))]}
    frame = {"area": np.arange(301), "n": np.append(20 * sizes, 3)}
    request = {"sample": sample, "population_totals": frame, "count": "n", "formula": "y ~ 1", "domain": "area"}
    text, tables, _ = show("/small-area", **request, id="firm", benchmark=2_000_000, replicates=10, seed=1)
    assert "Total\n2,000,000" in text
    assert "Benchmark\n2,000,000" in text
    assert [tables[title][-1][0] for title in ("Domains", "Means per unit")] == ["300", "300"]
    assert re.fullmatch(r"F\d+, in \d+", tables["Adjustments, and the units behind them"][-1][3])


def test_diagnostics_give_one_answer(show):
    text, tables, _ = show("/diagnostics", data=noise("y", "x"), formula="y ~ x")
    assert "Findings\nNo assumption fails" in text
    assert "looser screens" in text
    assert "Cook's D" in tables["Rows, by influence"][1][-1]
    assert "influential" not in text
    assert (text.count("from 0"), text.count("`"), text.count("_")) == (5, 0, 0)


def test_a_row_of_leverage_one_heads_the_table(show):
    data = noise("y", "x") | {"g": ["a"] * 59 + ["`b`"]}
    text, tables, _ = show("/diagnostics", data=data | {"y": data["y"] * np.exp(data["x"])}, formula="y ~ x + g")
    assert tables["Rows, by influence"][1][0] == "59"
    assert "Breusch-Pagan p" in text
    assert "Fit with covariance HC3" in text


@pytest.mark.parametrize(
    ("options", "start", "reason"),
    [
        ({"method": "backward"}, "y ~ a + b + c", "No move is left to make"),
        ({"method": "forward"}, "y ~ 1", "No move improves the criterion\nafter 0 moves"),
        ({"method": "forward", "max_terms": 0}, "y ~ 1", "The model has the most terms allowed"),
    ],
)
def test_a_search_says_where_it_started_and_why_it_ended(show, options, start, reason):
    text, _, _ = show("/select", data=noise(*"yabc"), formula="y ~ .", criterion="bic", **options)
    assert f"Started from\n{start}\n" in text
    assert f"Ended\n{reason}" in text


def test_a_winner_without_terms_is_among_the_subsets(show):
    _, tables, plots = show("/select", data=noise(*"yabc"), formula="y ~ .", criterion="bic", method="exhaustive")
    assert tables["Best subsets"][1][-2:] == ["selected", "(none)"]
    assert "Selected" in plots["BIC by size"]


def test_years_keep_their_fractions(show):
    data = noise("y") | {"year": np.linspace(1991, 1995, 60)}
    _, tables, plots = show("/smooth", data=data, formula="y ~ year", at=[1991.71, 1994])
    assert [row[0] for row in tables["Curve"][1:]] == ["1991.71", "1994"]
    assert "1992" in plots["The smoother"]


def test_weighted_residuals_are_called_so_in_the_plot_and_the_table(show):
    _, tables, plots = show("/diagnostics", **examples.OLS, weights="area")
    assert "Weighted residual" in tables["Rows, by influence"][0]
    assert "Weighted residual" in plots["Residuals against fitted"]


def test_a_simultaneous_band_passes_through_the_tables_limits(show):
    request = examples.PREDICT | {"new_data": {"area": [31, 88], "district": ["old"] * 2}, "simultaneous": "scheffe"}
    text, _, _ = show("/predict-interval", **request)
    assert "ointwise" not in text
    result = run(PredictRequest(**request))
    band = [mark for mark in next(band_plots(result.fit)).marks if isinstance(mark, Band)]
    expected = call("/predict-interval", **request)["predictions"]
    assert [*band[0].high[[0, -1]], *band[1].high[[0, -1]]] == pytest.approx(
        expected["mean_high"] + expected["prediction_high"]
    )


def test_predictions_show_their_inputs_and_a_fit_its_baselines(show):
    _, tables, plots = show("/predict-interval", **examples.PREDICT)
    assert [[row[0], *row[-2:]] for row in tables["Intervals for the mean and for a new observation"][1:]] == [
        ["0", "45", "old"],
        ["1", "70", "new"],
    ]
    assert "1: 70, new" in plots["Predictions"]
    assert "baseline: 'new' for 'district'" in show("/fit/ols", **examples.OLS)[0]
