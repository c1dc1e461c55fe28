"""How the kernels of the exhaustive search are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def _decorator(**options: Any) -> Callable[[Function], Function]:
    # No kernel allocates, and counting references to the arrays would cost more than the arithmetic.
    shared: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast("Callable[[Function], Function]", njit(**shared, **options))


def entry_point(function: Function) -> Function:
    """For a kernel that Python calls. Its cache holds its helpers too, but only a change to its own file renews it."""
    return _decorator(cache=True)(function)


def helper(function: Function) -> Function:
    """For a kernel that only others call. Inlining saves copying whole tuples of arrays at each call."""
    return _decorator(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def view(function: Function) -> Function:
    """For a helper that returns part of an array, which without reference counts cannot outlive a call."""
    return _decorator(inline="always")(function)
