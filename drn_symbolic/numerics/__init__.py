"""Precision, quadrature, roots and lambdifying. Knows no network."""
