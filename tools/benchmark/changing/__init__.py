"""Calls whose sizes change, and callers who come together."""
