"""Finding objects in images, as boxes with classes."""
