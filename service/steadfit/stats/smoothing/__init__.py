"""Smooth curves through a scatter of points."""
