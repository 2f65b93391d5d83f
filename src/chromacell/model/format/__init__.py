"""The model file's format, which docs/model-file.md defines."""
