"""From bytes to a request, and from a result to bytes."""
