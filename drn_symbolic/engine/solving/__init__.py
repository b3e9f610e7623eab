"""Equations to digits; the best λ; sweeps."""
