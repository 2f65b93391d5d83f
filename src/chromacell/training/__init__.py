"""Making the weights that the cell finder ships with: ``python -m chromacell.training``."""
