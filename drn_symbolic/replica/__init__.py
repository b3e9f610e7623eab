"""Potentials, and the step that turns one into equations."""
