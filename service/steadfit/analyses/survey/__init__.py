"""The analyses of samples from finite populations."""
