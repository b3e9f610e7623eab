"""Enclosures in Arb's ball arithmetic, which verify afterwards what the solver has found."""
