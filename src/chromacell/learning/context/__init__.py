"""Learning a context model: the default."""
