"""Requests generated from `openapi.json` never give a 500, or a response outside its schema."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_generated_requests(server, tmp_path):
    document = json.loads((ROOT / "openapi.json").read_text())
    for path in document["paths"].values():  # `format` asks for text or HTML, which have no schema
        path.get("post", {}).pop("parameters", None)
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", server.url]
    options = ["--seed", "1", "--max-examples", "25", "--checks", CHECKS, "--phases", "examples,coverage,fuzzing"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-6000:]
