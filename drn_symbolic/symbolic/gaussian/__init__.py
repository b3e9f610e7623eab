"""Exact Gaussian expectations, one rule at a time."""
