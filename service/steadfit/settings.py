"""The server's settings. Each is a `STEADFIT_*` variable and a flag of `steadfit serve`."""

from dataclasses import fields
from typing import Literal

from loky import cpu_count
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from steadfit.limits import Limits


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STEADFIT_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on."""
    workers: PositiveInt = Field(default_factory=cpu_count)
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
        return Limits(**{field.name: getattr(self, field.name) for field in fields(Limits)})
