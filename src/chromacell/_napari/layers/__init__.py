"""The state as napari layers, and what the user does to those."""
