"""The widget "Batch": the step Run."""
