"""Runs one task, in a worker. Whatever goes wrong comes back as an outcome."""

import io
import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import orjson

from steadfit.errors import Refusal
from steadfit.jobs.attachments import collecting
from steadfit.jobs.decoding import decode_request
from steadfit.jobs.dispatch import JOBS
from steadfit.jobs.encoding import encode_json
from steadfit.jobs.plan import Plan
from steadfit.limits import Limits, limited_by
from steadfit.workers.interface import Outcome, Task
from steadfit_schemas.base import Request
from steadfit_schemas.common import Response
from steadfit_schemas.operations import OPERATIONS

logger = logging.getLogger(__name__)

# From a response to its bytes. It travels with a plan, so it must pickle.
Encode = Callable[[Response], bytes]


def execute(task: Task, payload: memoryview) -> Outcome:
    try:
        # Overflow and 0/0 give NaN or infinity, which responses show as null.
        with limited_by(task.limits), np.errstate(all="ignore"):
            return _run_step(task, payload)
    except Refusal as refusal:
        return Outcome(refusal=Refusal(refusal.code, refusal.detail, refusal.status))  # less its traceback's data
    except MemoryError:
        detail = "The job needs more memory than a worker has. Send fewer rows or terms."
        return Outcome(refusal=Refusal("out_of_memory", detail, 413))
    except Exception:
        logger.exception("job failed", extra={"fields": {"request_id": task.request_id, "operation": task.operation}})
        return Outcome(refusal=Refusal("internal_error", "This is a fault in Steadfit. Please report it.", 500))


def warm_up(*, backwards: bool = False) -> None:
    """Run every example, so that compiled code and lazy imports are loaded before a caller waits on them."""
    for operation in list(OPERATIONS.values())[:: -1 if backwards else 1]:
        _start(Task(operation.id, Limits()), memoryview(orjson.dumps(operation.example)))


def _run_step(task: Task, payload: memoryview) -> Outcome:
    if task.step == "start":
        return _start(task, payload)
    # Only workers write these pickles: a caller's bytes never get past `start`.
    if task.step == "chunk":
        plan, _ = pickle.loads(payload)
        return Outcome(pickle.dumps(plan.run_chunk(task.chunk)))
    pickles = io.BytesIO(payload)
    plan, encode = pickle.load(pickles)
    return Outcome(encode(plan.combine([pickle.load(pickles) for _ in range(plan.n_chunks)])))


def _start(task: Task, body: memoryview) -> Outcome:
    request = decode_request(OPERATIONS[task.operation], body, task.content_type, task.content_encoding)
    body.release()  # the text is often larger than its table, and the job needs the room
    result, encode = _run_job(task, request)
    if isinstance(result, Plan):
        return Outcome(pickle.dumps((result, encode), pickle.HIGHEST_PROTOCOL), n_chunks=result.n_chunks)
    return Outcome(encode(result))


def _run_job(task: Task, request: Request) -> tuple[Response | Plan[Any], Encode]:
    job = JOBS[task.operation]
    if task.format == "json":
        return job(request), encode_json
    from steadfit.reports.render import render  # on first use, so that a worker is ready no later for it

    with collecting() as attached:
        result = job(request)
    options = request.model_copy(update=dict.fromkeys(request.table_fields()))  # tables would go with every chunk
    return result, partial(render, task.operation, task.format, options, attached)
