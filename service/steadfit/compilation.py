"""Numba's decorator, with a cache that cannot go stale.

Numba renews a function's cache only when its own file changes, though the code holds the helpers and constants of
other files too. So the cache's folder is named after all the source that compiled code can reach.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
PACKAGE = Path(__file__).parent


def compiled(**options: Any) -> Callable[[Kernel], Kernel]:
    """As `numba.njit`, cached if some folder can be written to."""

    def decorate(function: Kernel) -> Kernel:
        config: Any = numba.config
        folder, usual = _cache_folder(), config.CACHE_DIR
        config.CACHE_DIR = folder  # read only while decorating, so a caller's own Numba code is not affected
        options.setdefault("cache", bool(folder))
        try:
            return cast("Kernel", numba.njit(function, **options))
        finally:
            config.CACHE_DIR = usual

    return decorate


# The kernels of the exhaustive search allocate nothing, and counting references would cost more than their arithmetic.
_KERNEL = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
entry_point = compiled(**_KERNEL)
# For a kernel that only others call. Inlining saves copying whole tuples of arrays at each call.
helper = compiled(**_KERNEL, cache=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
# For a helper that returns part of an array, which without reference counts cannot outlive a call.
view = compiled(**_KERNEL, cache=False, inline="always")


@cache
def _cache_folder() -> str:
    sources = [Path(__file__), *sorted(path for layer in ("data", "stats") for path in (PACKAGE / layer).rglob("*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    for base in (os.environ.get("NUMBA_CACHE_DIR"), PACKAGE / "__pycache__", "~/.cache/steadfit"):
        with suppress(OSError, RuntimeError):  # the latter, if there is no home folder
            if base:
                folder = Path(base, f"numba-{digest}").expanduser()
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return str(folder)
    return ""
