"""Classifying a pixel by its own values: LVQ1 and clustering."""
