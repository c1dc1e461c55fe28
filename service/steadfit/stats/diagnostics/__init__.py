"""Checks of a fitted linear or generalised linear model."""
