"""Classifying a pixel by its hue: the hue SOM."""
