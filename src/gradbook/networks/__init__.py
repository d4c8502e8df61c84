"""Architectures, each readable top to bottom."""
