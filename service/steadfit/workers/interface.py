"""What the server and its workers say to each other. Bulk data is opaque bytes to the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from steadfit.errors import Refusal
from steadfit.limits import Limits
from steadfit.reports.formats import Format


@dataclass(frozen=True)
class Task:
    """One step of a job. Most jobs end at `start`; a long one answers with a plan of chunks instead.

    The payload is the request's body for `start`. For `chunk` it is the plan's first part, which holds what all
    chunks need, and then that chunk's own. For `finish` it is the plan's last part, and then the chunks' results.
    """

    operation: str
    limits: Limits
    request_id: str = ""
    content_type: str = ""
    content_encoding: str = ""
    format: Format = "json"
    table: str | None = None
    step: Literal["start", "chunk", "finish"] = "start"


@dataclass(frozen=True)
class Outcome:
    """What a worker returns for a task: a payload, or a refusal."""

    payload: bytes = b""  # the response, unless this is a plan or a chunk's result
    cuts: tuple[int, ...] = ()  # for a plan, where each part but the last ends
    warnings: tuple[str, ...] = ()  # the response's codes
    refusal: Refusal | None = None


OUT_OF_MEMORY = Outcome(
    refusal=Refusal("out_of_memory", "The job needs more memory than a worker may have. Send fewer rows or terms.", 413)
)


class Workers(Protocol):
    """Whatever runs tasks: the local pool, or a Dask cluster."""

    @property
    def capacity(self) -> int:
        """How many tasks are worth running at once; at least 1."""

    @property
    def running(self) -> int:
        """How many workers are up now."""

    @property
    def restarts(self) -> int:
        """How many have been lost or replaced so far."""

    async def serve(self) -> None:
        """Keep the workers running, until cancelled."""

    async def run(self, task: Task, payload: Sequence[bytes]) -> Outcome:
        """Run a task on the first free worker. Cancelling this stops the work."""
