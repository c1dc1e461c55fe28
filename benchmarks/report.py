"""Results as Markdown, and the machine that they were measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.timing import Result
from steadfit.settings import cpu_count

PACKAGES = ("numpy", "statsmodels", "pandas", "pyfixest", "glum", "polars-ols", "svy", "fastapi")
HEADER = "| Work | Fastest peer | Peer, ms | Steadfit, ms | Ratio | Without HTTP, ms |\n|---|---|--:|--:|--:|--:|"


def machine() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return (
        f"Median times. {_processor()}, {cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.machine()}. Python {platform.python_version()}, {versions}."
    )


def row(result: Result) -> str:
    timing = result.timing
    cells = [
        result.case,
        result.peer,
        _milliseconds(median(timing.theirs)),
        _milliseconds(median(timing.ours)),
        f"{timing.ratio:.{int(timing.ratio < 30)}f}x",
        "" if result.in_memory is None else _milliseconds(result.in_memory),
    ]
    return f"| {' | '.join(cells)} |"


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f}"


def _processor() -> str:
    # On Linux, platform.processor() gives the architecture at best.
    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)$", info.read_text(), re.MULTILINE) if info.exists() else None
    return named[1] if named else platform.processor() or "Unknown processor"
