"""A System printed as Python, with the library calls that it needs."""
