"""Decoders from bytes to tables."""
