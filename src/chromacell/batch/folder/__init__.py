"""The results folder, and its record of what runs have put there."""
