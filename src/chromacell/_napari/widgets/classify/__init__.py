"""The widget "Classify from samples": the step Draw."""
