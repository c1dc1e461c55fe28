"""Swagger UI, at `/docs`."""

import polars as pl
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from steadfit.operations import OPERATIONS


def expand(browser, operation):
    block = browser.find_element(By.ID, f"operations-{operation.tag}-{operation.id}")
    find(block, ".opblock-summary-control").click()
    find(block, "textarea.body-param__text")
    return block


def find(block, selector):
    return block.find_element(By.CSS_SELECTOR, selector)


def execute(block):
    find(block, "button.execute").click()
    return find(block, ".live-responses-table tbody").text


def test_each_example_succeeds(browser, server):
    browser.get(f"{server.url}/docs")
    for operation in OPERATIONS.values():
        block = expand(browser, operation)
        assert execute(block).startswith("200"), operation.id
        find(block, ".opblock-summary-control").click()  # open blocks slow the page


@pytest.mark.parametrize("prefix", ["/stats", "/proxied"])
def test_calls_keep_a_prefix(browser, mounted, prefix):
    browser.get(f"{mounted.url}{prefix}/docs")
    block = expand(browser, OPERATIONS["fit_ols"])
    assert execute(block).startswith("200")
    assert find(block, ".request-url pre").text == f"{mounted.url}{prefix}/fit/ols"


def test_a_form_needs_only_its_files_and_a_formula(browser, server, tmp_path):
    operation = OPERATIONS["predict_interval"]
    browser.get(f"{server.url}/docs")
    block = expand(browser, operation)
    Select(find(block, ".body-param-content-type select")).select_by_value("multipart/form-data")
    for field in operation.request.table_fields():
        pl.DataFrame(operation.example[field]).write_csv(file := tmp_path / f"{field}.csv")
        find(block, f"[data-property-name={field}] input").send_keys(str(file))
    find(block, "[data-property-name=formula] input").send_keys(operation.example["formula"], Keys.TAB)
    assert execute(block).startswith("200")
