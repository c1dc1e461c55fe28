"""Design-based estimation: what follows from how a sample was drawn, with no model."""
