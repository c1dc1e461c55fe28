"""`steadfit run`, and what the command needs of its machine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from steadfit import examples
from steadfit.settings import cpu_count
from tests.reports.reading import report
from tests.support import ROOT, call

SURVEY = json.loads((ROOT / "examples" / "business_survey.json").read_text())


def steadfit(*arguments, stdin=None):
    command = [Path(sys.executable).with_name("steadfit"), *arguments]
    return subprocess.run(command, cwd=ROOT, input=stdin, capture_output=True, text=True, check=False)


def test_a_request_file_gives_the_services_report():
    done = steadfit("run", "robust-total", "--format", "text", "examples/business_survey.json")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == report("/robust-total", "text", **SURVEY)


def test_fields_and_files_join_a_request_from_standard_input():
    body = json.dumps({"formula": "rent ~ 1", "level": 0.9})
    done = steadfit("run", "/fit/ols", "-", "-F", "data=@examples/rents.csv", "-F", "formula=rent ~ area", stdin=body)
    data = json.loads((ROOT / "examples" / "rents.json").read_text())["data"]
    assert json.loads(done.stdout) == call("/fit/ols", data=data, formula="rent ~ area", level=0.9)


def test_long_work_shows_its_progress_apart_from_its_result():
    study = examples.SIMULATE | {"replicates": 400}
    done = steadfit("run", "simulate", "-", stdin=json.dumps(study))
    assert json.loads(done.stdout) == call("/simulate", **study)
    assert done.stderr.splitlines()[-2:] == ["80% done", "100% done"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["examples/rents.json", "-F", "formula=rent ~ size"], "unknown_column: `data` has no column 'size'"),
        (["absent.json"], "'absent.json' cannot be read"),
        (["examples/rents.csv"], "-F data=@FILE"),
        (["-F", "formula"], "NAME=VALUE"),
    ],
)
def test_a_problem_is_printed_with_a_failing_status(arguments, named):
    done = steadfit("run", "fit/ols", *arguments)
    assert (done.returncode, done.stdout, named in done.stderr) == (1, "", True), done.stderr


@pytest.fixture
def copy(tmp_path):
    """A copy of the package, and a way to run a compiled function of it that calls one from another file."""
    shutil.copytree(ROOT / "service", tmp_path / "service", ignore=shutil.ignore_patterns("__pycache__"))
    package = tmp_path / "service" / "steadfit"
    header = "from steadfit.compilation import compiled\n"
    (package / "stats" / "inner.py").write_text(f"{header}inner = compiled()(lambda: 1)\n")
    outer = "from steadfit.stats.inner import inner\n@compiled()\ndef outer():\n    return inner()\n"
    (package / "stats" / "outer.py").write_text(header + outer)

    def result(**environment):
        script = "from steadfit.stats.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
        environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""} | environment
        return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True).split()

    return package, result


def test_compiled_code_is_cached_until_any_file_changes(copy):
    package, result = copy
    assert [result(), result()] == [["1", "0"], ["1", "1"]]
    inner = package / "stats" / "inner.py"
    inner.write_text(inner.read_text().replace("1", "2"))
    assert result() == ["2", "0"]


def test_compiled_code_runs_where_no_folder_can_be_written(copy):
    package, result = copy
    for folder in (package, package / "stats"):
        (folder / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [result(HOME=os.devnull, XDG_CACHE_HOME=os.devnull) for _ in range(2)] == [["1", "0"]] * 2


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000"}, True),
        ({"cpu.max": "max 100000"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, False),
        ({}, False),
    ],
)
def test_workers_follow_the_containers_quota(tmp_path, monkeypatch, files, limited):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert cpu_count(tmp_path) == (1 if limited else 8)
