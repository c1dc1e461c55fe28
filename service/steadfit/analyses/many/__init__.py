"""One model, fitted to many responses and groups."""
