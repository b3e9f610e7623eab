"""The theory's symbols and functions as sympy objects, and how each prints."""
