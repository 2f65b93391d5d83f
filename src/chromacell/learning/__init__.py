"""The ways to fill a model with prototypes, and to score it."""
