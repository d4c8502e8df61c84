"""A model's network for other runtimes, each export checked against the original."""
