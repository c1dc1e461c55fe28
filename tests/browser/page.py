"""The page at `/`, as a person works it."""

import os
import subprocess
from dataclasses import dataclass

from selenium.webdriver import Chrome
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.programs import program
from tests.support import wait_until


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

    def value(self, field):
        return self.find(f"#field-{field}").get_property("value")

    def fill(self, **texts):
        self.browser.execute_script("document.getElementById('options').open = true")
        for field, text in texts.items():
            self.type(f"#field-{field}", text)

    def choose(self, path):
        Select(self.find("#analysis")).select_by_value(path.removeprefix("/"))

    def use_example(self, path):
        self.choose(path)
        self.find("#example").click()
        wait_until(lambda: self.find(".file-name").text == "Example")

    def upload(self, file, field=None):
        self.find(f".field:has(#field-{field}) [type=file]" if field else "[type=file]").send_keys(str(file))

    def save(self, button, folder):
        """The bytes of a download."""
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        saver = self.find(f"#formats [name={button}]")
        file = folder / saver.get_property("title").removeprefix("Save as ")
        saver.click()
        wait_until(lambda: file.exists() and not any(folder.glob("*.crdownload")))
        return file.read_bytes()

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
