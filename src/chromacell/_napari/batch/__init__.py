"""The widget "Batch": run a folder or a slide, and reopen the results."""
