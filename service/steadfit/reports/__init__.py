"""A response as text or HTML. Each route is described once, as sections."""
