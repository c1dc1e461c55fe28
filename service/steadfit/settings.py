"""The server's settings. Each is a `STEADFIT_*` variable and a flag of `steadfit serve`."""

import math
import os
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from steadfit.limits import Limits
from steadfit.memory import IN_FLIGHT_SHARE, LEAST_WORKER_BYTES, memory_limit, workers_share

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
    """Where the server listens, and how much work it takes on."""

    model_config = SettingsConfigDict(
        env_prefix="STEADFIT_", env_ignore_empty=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on."""
    workers: PositiveInt = Field(default_factory=lambda: min(cpu_count(), workers_share() // LEAST_WORKER_BYTES))
    """The number of worker processes; by default, as many as the container's CPU quota and memory allow."""
    worker_memory_bytes: PositiveInt | None = Limits.worker_memory_bytes
    """The most memory that one worker may hold; by default, its share of the container's limit."""
    timeout_seconds: PositiveFloat = Limits.timeout_seconds
    """The deadline of a request, its wait for a worker included."""
    max_body_bytes: PositiveInt = Limits.max_body_bytes
    """The largest request body, before and after decompression."""
    max_reply_bytes: PositiveInt = Limits.max_reply_bytes
    """The largest reply."""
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
    max_bytes_in_flight: PositiveInt = Field(default_factory=lambda: int(IN_FLIGHT_SHARE * memory_limit()))
    """The most bytes of bodies and replies held at once; by default, an eighth of the container's limit."""
    keep_alive_seconds: PositiveInt = 620
    """How long a connection stays open between requests. Keep it above the load balancer's idle time."""
    stall_seconds: PositiveFloat = 30
    """How long a caller may take over its headers, or pause in sending a body or reading a reply."""
    api_key: SecretStr | None = Field(default=None, min_length=1)
    """If set, callers must send it as `Authorization: Bearer`. Prefer the variable: a flag shows in `ps`."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler to run jobs on, in place of local workers."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """At info, each request but probes and metrics gets a line; at debug, those too."""

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Kubernetes sets STEADFIT_PORT to the address of any Service named steadfit, which is not where to listen."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: Any) -> str:
        return str(level).lower()

    @field_validator("api_key", mode="before")
    @classmethod
    def _without_line_end(cls, key: Any) -> Any:
        """A key from a secret's file often ends in one, which no header can carry."""
        return key.strip() if isinstance(key, str) else key

    def job_limits(self) -> Limits:
        """The settings that a worker needs."""
        limits = Limits(**{field.name: getattr(self, field.name) for field in fields(Limits)})
        return replace(limits, max_reply_bytes=min(self.max_reply_bytes, self.max_bytes_in_flight))
