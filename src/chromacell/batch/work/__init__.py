"""The work on each image, and the threads or machines that do it."""
