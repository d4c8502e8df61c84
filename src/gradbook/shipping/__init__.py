"""A trained model as users keep it and call it."""
