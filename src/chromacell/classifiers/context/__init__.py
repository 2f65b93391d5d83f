"""Classifying a pixel by its colour, texture and surroundings: the default."""
