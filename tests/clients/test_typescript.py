"""A client made by openapi-typescript, compiled strictly and run against a live server."""

import shutil
import subprocess
from pathlib import Path

from tests.programs import program, unavailable
from tests.support import OPERATION_AT, ROOT

PROJECT = Path(__file__).with_name("typescript")


def test_it_compiles_and_calls_every_endpoint(server, tmp_path):
    node = program("node")
    if not (PROJECT / "node_modules").exists():
        unavailable(f"needs `npm ci --prefix {PROJECT.relative_to(ROOT)}`")
    shutil.copytree(PROJECT, tmp_path, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(PROJECT / "node_modules")

    def run(*arguments):
        result = subprocess.run([node, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run("generate.js", ROOT / "openapi.json")
    run("node_modules/typescript/bin/tsc")
    assert set(run("calls.js", server.url).split()) == {*OPERATION_AT, "/health", "/ready"}
