"""The page at `/`, used as a person would."""

import io
import os
import re
import subprocess

import fastexcel
import orjson
import polars as pl
import pytest
import xlsxwriter
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from steadfit.operations import OPERATIONS
from tests.browser.page import Page
from tests.support import ROOT, serving, wait_until

ANALYSES = [operation.path for operation in OPERATIONS.values() if operation.tag != "tables"]
BUSINESS_SURVEY = orjson.loads((ROOT / "examples" / "business_survey.json").read_bytes())
RENTS = ROOT / "examples" / "rents.csv"
KEY = "sesame"
MARKUP = "<img src=x> it's $HOME;"


@pytest.fixture(scope="module")
def keyed():
    """A server with a key. It is this file's own, so a cancelled job may cost it a worker."""
    with serving(workers=1, api_key=KEY) as running:
        yield running


@pytest.fixture
def page(browser, server):
    return Page(browser).open(server)


@pytest.mark.parametrize("prefix", ["/stats", "/proxied/"])
def test_the_page_and_its_command_work_under_a_prefix(browser, mounted, tmp_path, prefix):
    page = Page(browser).open(mounted, prefix)
    page.use_example("/fit/ols")
    page.run()
    assert "Coefficients" in page.report()
    assert page.run_command(tmp_path) == page.report()


@pytest.mark.parametrize("path", ANALYSES)
def test_each_example_gives_its_report_and_so_does_its_command(page, server, tmp_path, path):
    page.use_example(path)
    page.run()
    [example] = (operation.example for operation in OPERATIONS.values() if operation.path == path)
    example = BUSINESS_SURVEY if path == "/robust-total" else example
    expected = server.client.post(path, params={"format": "html"}, json=example).text.strip()
    assert "<html" in expected
    assert page.report().strip() == expected
    assert page.run_command(tmp_path).strip() == expected


def test_awkward_names_stay_text_on_the_page_and_in_the_command(page, tmp_path):
    file = tmp_path / 'a "b", it\'s; $c.csv'
    file.write_text(f'y,"{MARKUP}",twice,twice\n1,2,0,0\n3,3,0,0\n4,,0,0\n6,8,0,0\n9,9,0,0\n')
    page.upload(file)
    page.find(".columns button:nth-child(1)").click()
    page.find(".columns button:nth-child(2)").click()
    assert page.find("#field-formula").get_property("value") == f"y ~ `{MARKUP}`"
    assert page.find(".columns button:nth-child(2)").text == f"{MARKUP}number, 1 missing"
    assert "ambiguous" in page.find(".columns p").text
    page.run()
    assert page.run_command(tmp_path) == page.report()
    assert page.find("#report").get_dom_attribute("sandbox") == ""


@pytest.mark.parametrize(
    ("path", "field", "text", "words"),
    [
        ("/fit/ols", "formula", "rent ~ aera", "Did you mean 'area'?"),
        ("/fit/ols", "formula", "rent ~ (area", "where it needs"),
        ("/fit/ols", "formula", "rent ~ area^2", "I("),
        ("/fit/ols", "reduced_formula", "rent ~ flor", "no column 'flor'"),
        ("/fit/ols", "weights", "are", "no column 'are'"),
        ("/fit/ols", "level", "95", "less than 1"),
        ("/robust-total", "variance", "region", "holds text"),
        ("/simulate", "sample_size", "many", "In 'sample_size': input should be a valid integer, or a valid dict"),
    ],
)
def test_an_error_appears_beside_its_field(page, path, field, text, words):
    page.use_example(path)
    page.fill(**{field: text})
    page.run()
    assert list(page.errors()) == [f"field-{field}-error"]
    assert words in page.find(f"#field-{field}-error").text


def test_new_data_that_lacks_a_column_is_at_fault(page, tmp_path):
    (file := tmp_path / "new.csv").write_text("district\nold\n")
    page.use_example("/predict-interval")
    page.upload(file, "new_data")
    page.run()
    assert list(page.errors()) == ["field-new_data-error"]


def test_the_advice_on_backticks_shows_them(page, tmp_path):
    (file := tmp_path / "flats.csv").write_text("Miete,Fläche m²\n500,30\n700,45\n900,70\n")
    page.upload(file)
    page.fill(formula="Miete ~ Fläche m²")
    page.run()
    assert "`Fläche m²`" in page.errors()["field-formula-error"]


def test_every_number_can_be_saved_in_every_format(page, tmp_path):
    page.use_example("/predict-interval")
    page.upload(RENTS)
    page.upload(RENTS, "new_data")
    page.run()
    fitted = orjson.loads(page.save("json", tmp_path))["predictions"]["fitted"]
    assert len(fitted) == 80
    assert pl.read_csv(page.save("csv", tmp_path))["fitted"].to_list() == fitted
    assert pl.read_parquet(io.BytesIO(page.save("parquet", tmp_path)))["fitted"].to_list() == fitted
    assert fastexcel.read_excel(page.save("excel", tmp_path)).load_sheet(0).height == 80
    assert page.save("report", tmp_path).decode() == page.report()
    assert page.save("text", tmp_path).startswith(b"Predictions")


def test_a_saved_model_predicts(page, tmp_path):
    page.use_example("/fit/ols")
    page.fill()
    page.find("#field-include [value=model]").click()
    page.run()
    page.save("model", tmp_path)
    page.choose("/predict-interval")
    page.find(".field:has(#field-data) button:nth-of-type(2)").click()
    page.find("#field-formula").clear()
    page.upload(tmp_path / "model.json", "model")
    (file := tmp_path / "new.csv").write_text("area,district\n45,old\n")
    page.upload(file, "new_data")
    page.run()
    assert "810.36" in page.report()


def test_values_carry_over_by_their_fields_name(page):
    page.use_example("/fit/ols")
    page.fill(weights="area", compare="district")
    page.choose("/diagnostics")
    assert page.find("#lost").text.endswith("gave as: Compare.")
    page.run()
    assert "Weighted residual" in page.report()


def test_a_choice_outlasts_an_analysis_that_does_not_offer_it(page):
    page.use_example("/fit/glm")
    Select(page.find("#field-family")).select_by_visible_text("negative_binomial")
    page.choose("/robust-total")
    page.choose("/fit/glm")
    assert page.value("family") == "negative_binomial"


def test_the_model_that_was_run_last_is_the_one_checked(page):
    page.use_example("/fit/glm")
    page.choose("/fit/ols")
    page.run()
    page.choose("/diagnostics")
    assert page.value("family") == ""


def test_an_example_asks_before_it_replaces_work_in_another_analysis(page):
    page.upload(RENTS)
    page.choose("/survey-estimate")
    page.find("#example").click()
    page.browser.switch_to.alert.dismiss()
    page.choose("/fit/ols")
    assert page.find(".file-name").text == "rents.csv"


def test_a_sample_never_becomes_a_population(page):
    page.use_example("/robust-total")
    page.choose("/simulate")
    wait_until(lambda: page.find(".field:has(#field-population) .row .hint").text == "600 rows")
    page.choose("/small-area")
    assert [page.value(field) for field in ("id", "domain", "variance")] == ["firm", "region", "staff"]
    page.run()
    assert "Small-area estimates" in page.report()


@pytest.mark.parametrize("change", ["formula", "file"])
def test_a_report_is_marked_as_old_once_its_request_changes(page, change):
    page.use_example("/fit/ols")
    page.run()
    assert (page.find("#save").is_displayed(), page.find("#old").is_displayed()) == (True, False)
    page.fill(formula="rent ~ area") if change == "formula" else page.upload(RENTS)
    page.find("#report.stale")
    assert (page.find("#save").is_displayed(), page.find("#old").is_displayed()) == (False, True)


def test_a_file_that_was_mended_on_disk_is_asked_for_again(page, tmp_path):
    (file := tmp_path / "flats.csv").write_text("y,x\n1,2\n3,3\n4,oops\n")
    page.upload(file)
    page.fill(formula="y ~ x")
    page.find(".columns > *")
    file.write_text("y,x\n1,2\n3,3\n4,6\n5,9\n")
    os.utime(file, (0, 1e9))
    page.run()
    assert "Choose it again" in page.errors()["field-data-error"]
    page.upload(file)
    page.run()
    assert "Coefficients" in page.report()


def test_the_keyboard_reaches_the_report_and_scrolls_it(page):
    page.use_example("/fit/ols")
    page.find("#run").send_keys(Keys.ENTER)
    page.report()
    page.browser.switch_to.frame(page.find("#report"))
    page.find("main")
    page.browser.switch_to.default_content()
    ActionChains(page.browser).send_keys(Keys.TAB * 7).perform()  # past the six formats
    assert page.browser.switch_to.active_element == page.find("#report")
    ActionChains(page.browser).send_keys(Keys.END).perform()
    page.browser.switch_to.frame(page.find("#report"))
    wait_until(lambda: page.browser.execute_script("return scrollY") > 100)
    page.browser.switch_to.default_content()


def test_the_command_and_the_files_repeat_a_seed_that_was_drawn(page, tmp_path):
    page.use_example("/simulate")
    page.find("#field-seed").send_keys(Keys.BACKSPACE)
    page.run()
    assert page.run_command(tmp_path).strip() == page.report().strip()
    assert f"seed {orjson.loads(page.save('json', tmp_path))['seed']}" in page.report()


def test_the_command_fails_on_a_refusal(page, tmp_path):
    page.use_example("/fit/ols")
    page.fill(formula="rent ~ aera")
    with pytest.raises(subprocess.CalledProcessError):
        page.run_command(tmp_path)


def test_an_example_asks_before_it_replaces_ones_own_work(page):
    page.upload(RENTS)
    page.find("#example").click()
    page.browser.switch_to.alert.dismiss()
    assert page.find(".file-name").text == "rents.csv"
    page.find("#example").click()
    page.browser.switch_to.alert.accept()
    wait_until(lambda: page.find(".file-name").text == "Example")


def test_a_column_goes_to_the_field_in_focus(page):
    page.use_example("/fit/many")
    page.fill(weights="x")
    page.find(".columns [value=area]").click()
    page.find("#field-by").click()
    page.find(".columns [value=floor]").click()
    assert [page.value(field) for field in ("formula", "weights", "by")] == ["rent ~ area", "area", "district\nfloor"]


def test_a_sheet_can_be_chosen(page, tmp_path):
    with xlsxwriter.Workbook(file := tmp_path / "book.xlsx") as book:
        pl.DataFrame({"a": [1, 2], "b": [3, 5]}).write_excel(book, "Old")
        pl.read_csv(RENTS).write_excel(book, "Rents")
    page.upload(file)
    Select(page.find(".field select[aria-label=Sheet]:has(option)")).select_by_value("Rents")
    page.find(".columns [value=rent]").click()
    page.find(".columns [value=area]").click()
    page.choose("/diagnostics")
    page.run()
    assert page.run_command(tmp_path) == page.report()


def test_with_a_key_the_pages_stay_open_and_ask_for_it(browser, keyed, tmp_path):
    for path in ("/", "/docs", "/openapi.json", "/static/swagger/swagger-ui.css"):
        assert keyed.client.get(path).status_code == 200
    page = Page(browser).open(keyed)
    page.use_example("/fit/ols")
    assert "API key" in page.find("#key-error:not(:empty)").text
    page.type("#key", "wrong\t")
    wait_until(lambda: "not this service's" in page.find("#key-error").text)
    page.type("#key", f"{KEY}\t")
    page.find(".columns button")
    page.run()
    assert KEY not in page.find("#curl").text
    assert page.run_command(tmp_path, STEADFIT_API_KEY=KEY) == page.report()


def test_long_work_shows_progress_and_can_be_cancelled(browser, keyed):
    page = Page(browser).open(keyed)
    page.find("details:has(#key) summary").click()
    page.type("#key", KEY)
    page.use_example("/simulate")
    page.type("#field-replicates", "100000")
    page.find("#run").click()
    assert page.find("#progress[value]").is_displayed()
    wait_until(lambda: re.fullmatch(r"[1-9]\d* of [\d,]+ parts, \d+ s", page.find("#status").text))
    page.find("#cancel").click()
    page.find("#run:enabled")
    assert page.errors() == {}
    assert not page.find("#report").is_displayed()


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_only_the_services_own_scripts_may_run(server, path):
    policy = server.client.get(path).headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= set(policy)
