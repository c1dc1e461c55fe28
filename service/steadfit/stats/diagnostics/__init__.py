"""Checks of a fitted linear model."""
