"""From a class map and its image to numbered cells."""
