"""Generalised linear models, by maximum likelihood and robustly."""
