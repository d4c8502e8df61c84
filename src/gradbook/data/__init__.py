"""Readers, splits, and the prepared arrays that they become."""
