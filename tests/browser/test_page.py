"""The page at `/`, used as a person would."""

import os
import subprocess
from dataclasses import dataclass

import pytest
from selenium.webdriver import Chrome
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from steadfit.operations import OPERATIONS
from tests.programs import program
from tests.support import serving

ANALYSES = [operation.path for operation in OPERATIONS.values() if "formula" in operation.example]
KEY = "sesame"
MARKUP = "<img src=x> it's $HOME;"


@dataclass(frozen=True)
class Page:
    browser: Chrome

    def open(self, server, prefix=""):
        self.browser.get(server.url + prefix)
        self.find("#field-formula")
        return self

    def find(self, selector):
        """Waits for the element."""
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def type(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def use_example(self, path):
        Select(self.find("#analysis")).select_by_value(path.removeprefix("/"))
        self.find("#example").click()

    def upload(self, file):
        self.find("input[type=file]").send_keys(str(file))

    def run(self):
        self.find("#run").click()
        self.find("#run:enabled")

    def report(self):
        assert self.errors() == {}
        return self.find("#report:not(.stale)").get_property("srcdoc")

    def errors(self):
        script = "return [...document.querySelectorAll('.error:not(:empty)')].map(node => [node.id, node.textContent])"
        return dict(self.browser.execute_script(script))

    def run_command(self, folder, **variables):
        """The report that the curl command fetches."""
        program("curl")
        environment = os.environ | {"no_proxy": "*"} | variables
        subprocess.run(["sh", "-c", self.find("#curl").text], cwd=folder, env=environment, check=True)
        return (folder / "report.html").read_text()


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
    ("field", "text", "words"),
    [
        ("formula", "rent ~ aera", "Did you mean 'area'?"),
        ("formula", "rent ~ (area", "where it needs"),
        ("weights", "are", "no column 'are'"),
        ("level", "95", "less than 1"),
    ],
)
def test_an_error_appears_beside_its_field(page, field, text, words):
    page.use_example("/fit/ols")
    page.find("#options summary").click()
    page.type(f"#field-{field}", text)
    page.run()
    assert list(page.errors()) == [f"field-{field}-error"]
    assert words in page.find(f"#field-{field}-error").text


def test_the_table_and_formula_carry_over_to_another_analysis(page):
    page.use_example("/fit/ols")
    Select(page.find("#analysis")).select_by_value("diagnostics")
    page.run()
    assert "rent" in page.report()


def test_with_a_key_the_pages_stay_open_and_ask_for_it(browser, keyed, tmp_path):
    for path in ("/", "/docs", "/openapi.json", "/static/swagger/swagger-ui.css"):
        assert keyed.client.get(path).status_code == 200
    page = Page(browser).open(keyed)
    page.use_example("/fit/ols")
    assert "API key" in page.find("#key-error:not(:empty)").text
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
    page.find("#cancel").click()
    page.find("#run:enabled")
    assert page.errors() == {}
    assert not page.find("#report").is_displayed()


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_only_the_services_own_scripts_may_run(server, path):
    policy = server.client.get(path).headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= set(policy)
