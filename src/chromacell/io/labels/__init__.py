"""Writing class maps and cell labels, as exact values and as pictures."""
