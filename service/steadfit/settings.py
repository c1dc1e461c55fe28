"""The server's settings. Each is a `STEADFIT_*` variable and a flag of `steadfit serve`."""

import math
import os
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from steadfit.limits import Limits

# A quota and its period, under versions 2 and 1 of Linux's control groups.
QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def cpu_count(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that this process may run on, or as many as its container's quota pays for."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            return min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STEADFIT_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on."""
    workers: PositiveInt = Field(default_factory=lambda: cpu_count())
    """The number of worker processes; by default, the CPUs that the container's quota allows."""
    timeout_seconds: PositiveFloat = Limits.timeout_seconds
    """The deadline of a request, its wait for a worker included."""
    max_body_bytes: PositiveInt = Limits.max_body_bytes
    """The largest request body, before and after decompression."""
    max_table_cells: PositiveInt = Limits.max_table_cells
    """The most rows times columns in one table."""
    max_design_columns: PositiveInt = Limits.max_design_columns
    """The most columns in a model."""
    max_design_cells: PositiveInt = Limits.max_design_cells
    """The most rows times columns in a model, not counting factors of many levels."""
    max_replicates: PositiveInt = Limits.max_replicates
    """The most replicates in a simulation or a bootstrap."""

    max_queue: NonNegativeInt = 256
    """The most requests that may wait, beyond one for each worker."""
    max_bytes_in_flight: PositiveInt = 4 * Limits.max_body_bytes
    """The most bytes of request bodies held at once."""
    api_key: SecretStr | None = Field(default=None, min_length=1)
    """If set, callers must send it as `Authorization: Bearer`. Prefer the variable: a flag shows in `ps`."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler to run jobs on, in place of local workers."""
    log_level: Literal["debug", "info", "warning"] = "info"
    """At info, each request but probes and metrics gets a line; at debug, those too."""

    def job_limits(self) -> Limits:
        """The settings that a worker needs."""
        return Limits(**{field.name: getattr(self, field.name) for field in fields(Limits)})
