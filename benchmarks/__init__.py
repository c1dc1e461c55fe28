"""Times Steadfit beside its peers: `uv run --group bench python -m benchmarks [NAME ...]`."""
