"""The layers that show what a model has found."""
