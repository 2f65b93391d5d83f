"""Shapes, intensities and counts."""
