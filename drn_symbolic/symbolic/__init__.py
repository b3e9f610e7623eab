"""Formulas: the theory's symbols and functions, parsing, exact Gaussian means, and how each is written."""
