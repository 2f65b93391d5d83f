"""The one network: what it sees, how it runs and how it learns."""
