"""The searches that need only NumPy."""
