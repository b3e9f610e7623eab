"""A System printed as Python, around a small runtime."""
