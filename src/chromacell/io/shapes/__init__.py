"""Drawn shapes and cell outlines, in our format and in those of QuPath and ImageJ."""
