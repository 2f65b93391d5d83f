"""What the window knows and works on. It needs neither Qt nor napari."""
