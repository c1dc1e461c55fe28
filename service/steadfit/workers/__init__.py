"""Runs jobs away from the event loop, where they can be killed."""
