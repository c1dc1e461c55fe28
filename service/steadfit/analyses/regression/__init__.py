"""The analyses of regression models."""
