"""Swagger UI, at `/docs`."""

import re

import orjson
import polars as pl
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from steadfit.operations import OPERATIONS
from tests.support import ROOT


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


def choose_type(block, media_type):
    Select(find(block, ".body-param-content-type select")).select_by_value(media_type)


def test_a_form_sends_each_item_of_a_list_and_json_gets_its_example_back(browser, server):
    browser.get(f"{server.url}/docs")
    block = expand(browser, OPERATIONS["fit_ols"])
    choose_type(block, "multipart/form-data")
    find(block, "[data-property-name=data] input").send_keys(str(ROOT / "examples" / "rents.csv"))
    find(block, "[data-property-name=formula] input").send_keys("rent ~ area + floor", Keys.TAB)
    for text in ("area = 10", "floor = 0"):
        find(block, "[data-property-name=hypotheses] .json-schema-form-item-add").click()
        item = block.find_elements(By.CSS_SELECTOR, "[data-property-name=hypotheses] .json-schema-form-item input")[-1]
        item.send_keys(Keys.CONTROL, "a")
        item.send_keys(text, Keys.TAB)
    assert re.findall(r'"hypothesis": "(.*)"', execute(block)) == ["area = 10", "floor = 0"]
    find(block, "button.btn-clear").click()
    choose_type(block, "application/json")
    assert orjson.loads(find(block, "textarea.body-param__text").get_property("value")) == OPERATIONS["fit_ols"].example
    assert execute(block).startswith("200")


def test_a_form_needs_only_its_files_and_a_formula(browser, server, tmp_path):
    operation = OPERATIONS["predict_interval"]
    browser.get(f"{server.url}/docs")
    block = expand(browser, operation)
    choose_type(block, "multipart/form-data")
    for field in operation.request.table_fields():
        pl.DataFrame(operation.example[field]).write_csv(file := tmp_path / f"{field}.csv")
        find(block, f"[data-property-name={field}] input").send_keys(str(file))
    find(block, "[data-property-name=formula] input").send_keys(operation.example["formula"], Keys.TAB)
    assert execute(block).startswith("200")
