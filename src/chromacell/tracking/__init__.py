"""Following cells through a film: links, divisions, mended cells and per-track figures."""
