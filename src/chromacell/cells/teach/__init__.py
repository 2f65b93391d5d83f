"""Adapting the cell finder to cells that were outlined or corrected."""
