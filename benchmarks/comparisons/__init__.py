"""One module per family of comparisons, each with a `compare()` that yields its results."""
