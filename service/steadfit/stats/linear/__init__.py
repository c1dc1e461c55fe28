"""The linear model: its fit, tests and predictions."""
