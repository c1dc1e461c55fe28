"""Runs one task, in a worker. Whatever goes wrong comes back as an outcome."""

import io
import logging
import pickle
from typing import Any

import numpy as np
import orjson

from steadfit.analyses.result import Plan, Result
from steadfit.errors import Refusal
from steadfit.limits import Limits
from steadfit.memory import return_free_memory
from steadfit.operations import OPERATIONS
from steadfit.reports.render import render
from steadfit.run import begin
from steadfit.wire.blame import finding_field
from steadfit.wire.decoding import read_fields
from steadfit.wire.validation import validate
from steadfit.workers.interface import OUT_OF_MEMORY, Outcome, Task
from steadfit_schemas.base import Request

logger = logging.getLogger(__name__)


def execute(task: Task, payload: memoryview) -> Outcome:
    """Run one step of a job. It never raises."""
    try:
        # Overflow and 0/0 give NaN or infinity, which responses show as null.
        with np.errstate(all="ignore"):
            return _run_step(task, payload)
    except Refusal as refusal:
        return Outcome(refusal=refusal.copy())
    except MemoryError:
        return OUT_OF_MEMORY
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
    pickles = io.BytesIO(payload)
    if task.step == "chunk":
        run_chunk = pickle.load(pickles)
        return Outcome(pickle.dumps(run_chunk(pickle.load(pickles))))
    n_chunks, combine, options = pickle.load(pickles)
    return _reply(task, options, combine([pickle.load(pickles) for _ in range(n_chunks)]))


def _start(task: Task, body: memoryview) -> Outcome:
    schema = OPERATIONS[task.operation].request
    # No value is known yet, so any field that a refusal names may be the one at fault.
    with finding_field(schema, dict.fromkeys(schema.model_fields, ())):
        request = validate(schema, read_fields(schema, body, task.limits, task.content_type, task.content_encoding))
    n_bytes = len(body)
    body.release()  # the text is often larger than its table, and the job needs the room
    begun = begin(request, task.limits)
    request = request.model_copy(update=dict.fromkeys(schema.table_fields()))  # nothing that follows needs them
    if isinstance(begun, Plan):
        return _planned(begun, request)
    if task.format not in ("text", "html"):
        begun = Result(begun.response, None)  # encoding a large reply needs the room that the fit holds
    return_free_memory(n_bytes // 8)  # about one column's share
    return _reply(task, request, begun)


def _planned(plan: Plan[Any], request: Request) -> Outcome:
    pickles, ends = io.BytesIO(), []
    for part in (plan.run_chunk, *plan.chunks, (len(plan.chunks), plan.combine, request)):
        pickle.dump(part, pickles, pickle.HIGHEST_PROTOCOL)
        ends.append(pickles.tell())
    return Outcome(pickles.getvalue(), cuts=tuple(ends[:-1]))


def _reply(task: Task, request: Request, result: Result[Any, Any]) -> Outcome:
    codes = tuple(dict.fromkeys(notice.code for notice in result.response.warnings))
    if len(reply := render(request, task.format, task.table, result)) > (most := task.limits.max_reply_bytes):
        detail = f"The reply has {len(reply):,} bytes, over the limit of {most:,}. Ask for less, or for Parquet."
        raise Refusal("reply_too_large", detail, 413)
    return Outcome(reply, warnings=codes)
