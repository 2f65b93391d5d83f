"""Edits, types and doubt."""
