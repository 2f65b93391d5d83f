"""The model, its file and its predictor."""
