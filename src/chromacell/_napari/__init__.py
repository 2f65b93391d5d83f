"""The napari plugin. Qt is imported here and nowhere else."""
