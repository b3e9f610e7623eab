"""Measures, moments, cumulants and free convolutions; the transforms A and B."""
