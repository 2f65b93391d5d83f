"""Deciding, from the moments of cells alone, which is which in every frame."""
