"""R-style model formulas. Their text is parsed, and never evaluated as Python."""
