"""Deciding what a run has left to do."""
