"""Times Steadfit beside its peers: `uv run --group bench python -m benchmarks [NAME ...]`."""

import os

from steadfit.workers.pool import ONE_THREAD

# Before NumPy loads, so that a job timed in this process has one thread, as it does in a worker.
os.environ.update(ONE_THREAD)
