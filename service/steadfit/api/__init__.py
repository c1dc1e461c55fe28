"""The HTTP side: routes, limits and problem responses. It moves bytes and computes nothing."""
