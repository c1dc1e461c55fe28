"""Small-area totals under models with a random intercept for each area."""
