"""The layers that the user draws in."""
