"""Steadfit's public contract. These models validate every request and generate `openapi.json`."""
