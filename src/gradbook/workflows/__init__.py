"""The stages, and what strings them together."""
