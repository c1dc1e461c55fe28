"""Gives freed memory back to the system."""

import ctypes

WORTH_RETURNING = 1 << 23


def return_free_memory(n_bytes: int) -> None:
    """glibc keeps what arrays of about this size have freed, yet cannot use it for Python's objects or a long reply."""
    if n_bytes > WORTH_RETURNING and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
