"""A project: images with all the work that was done on them, as plain data in one file."""
