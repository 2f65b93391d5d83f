"""Sample images that need no download, each with shapes ready to train."""
