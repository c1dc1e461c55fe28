"""Model-based totals of a finite population."""
