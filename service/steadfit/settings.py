"""The server's settings. Each is a `STEADFIT_*` variable and a flag of `steadfit serve`."""

from dataclasses import fields

from loky import cpu_count
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from steadfit.limits import Limits

MEBIBYTE = 1 << 20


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
    max_body_bytes: PositiveInt = 1024 * MEBIBYTE
    """The largest request body."""
    max_design_columns: PositiveInt = Limits.max_design_columns
    """The most columns in a model."""
    max_design_cells: PositiveInt = Limits.max_design_cells
    """The most rows times columns in a model, not counting factors of many levels."""
    max_replicates: PositiveInt = Limits.max_replicates
    """The most replicates in a simulation or a bootstrap."""

    def job_limits(self) -> Limits:
        return Limits(**{field.name: getattr(self, field.name) for field in fields(Limits)})
