"""The widget "Classify from samples", with the drawing and learning behind it."""
