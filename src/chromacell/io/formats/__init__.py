"""One module per family of image files."""
