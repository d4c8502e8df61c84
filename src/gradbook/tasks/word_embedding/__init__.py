"""Word vectors by skip-gram with negative sampling."""
