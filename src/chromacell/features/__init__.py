"""Recipes that turn pixels into the features that prototypes live in."""
