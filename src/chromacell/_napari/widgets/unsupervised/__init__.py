"""The widgets that need no samples: "Segment by hue" and "Cluster colours"."""
