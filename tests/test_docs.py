"""The manual says what the service does."""

import re
import subprocess

import kubernetes_validate
import orjson
import pytest
import yaml

from steadfit.settings import Settings
from tests.programs import program
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = [
    pytest.param(command, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, command in enumerate(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
    if "localhost:8000" in command
]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_request_shown_works(server, command, request):
    for name in re.findall(r"\b(?:curl|jq)\b", command):
        program(name)
    script = 'set -eo pipefail; curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }\n'
    script += command.replace("localhost:8000", server.url)
    result = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, check=False)
    if request.node.callspec.id.startswith("errors"):
        assert orjson.loads(result.stdout)["status"] == 422
    else:
        assert result.returncode == 0, (result.stdout[:500], result.stderr)


def test_every_error_and_warning_code_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "service").rglob("*.py"))
    codes = re.findall(r'(?:Refusal\(\s*|Notice\(\s*code=|refuse_rows\([^"]*)"([a-z_]+)"', source)
    page = (ROOT / "docs" / "errors.md").read_text()
    assert len(codes) > 100
    assert {code for code in codes if f"`{code}`" not in page} == set()


@pytest.mark.parametrize("name", Settings.model_fields)
def test_every_setting_is_listed(name):
    assert f"`{name}`" in (ROOT / "docs" / "deployment.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_kubernetes_example_fits_its_schema():
    manifests = list(yaml.safe_load_all((ROOT / "examples" / "kubernetes.yaml").read_text()))
    assert [manifest["kind"] for manifest in manifests] == ["Deployment", "Service"]
    for manifest in manifests:
        kubernetes_validate.validate(manifest, "1.34", strict=True)
    assert manifests[0]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] > Settings().timeout_seconds + 10
