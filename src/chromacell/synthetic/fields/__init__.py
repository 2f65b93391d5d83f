"""Drawn fields of many kinds, with their true objects: what the network first learns from."""
