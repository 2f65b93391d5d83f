"""The tables and the page that sum up a results folder."""
