"""A deep-learning course made runnable."""
