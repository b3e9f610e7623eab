"""Holding other results against ours: reading them, comparing, naming slips, and simulating real networks."""
