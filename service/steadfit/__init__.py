"""Steadfit: regression and outlier-robust survey totals over HTTP."""
