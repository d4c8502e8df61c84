"""Checks for layers, ours and yours."""
