"""Choosing the terms of a linear model."""
