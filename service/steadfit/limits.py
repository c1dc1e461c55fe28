"""The limits that hold inside a job. The server sends them with each task."""

from dataclasses import dataclass

from steadfit.errors import Refusal


@dataclass(frozen=True)
class Limits:
    """How long a job may take, and how large its tables, designs and reply may be."""

    timeout_seconds: float = 300
    max_body_bytes: int = 1 << 30
    max_reply_bytes: int = 1 << 30
    worker_memory_bytes: int | None = None  # if None, each pool shares out its own machine's
    max_table_cells: int = 300_000_000
    max_design_columns: int = 4000
    max_design_cells: int = 600_000_000
    max_replicates: int = 100_000

    def require_replicates(self, replicates: int) -> None:
        """Refuse a simulation or a bootstrap that is too long."""
        if replicates > self.max_replicates:
            raise Refusal("too_many_replicates", f"`replicates` is over the limit of {self.max_replicates}.", 413)


DEFAULT_LIMITS = Limits()
