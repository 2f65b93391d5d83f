"""From a class map to measured cells."""
