"""The facts, tables and plots that several routes' reports share."""
