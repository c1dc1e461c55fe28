"""Choosing the terms of a linear or generalised linear model."""
