"""One module per family of comparisons, each with a `compare(bench)` that yields its results."""
