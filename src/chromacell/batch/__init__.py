"""Runs over slides and folders that can be stopped and resumed."""
