"""A layer as a block: a formula in its incoming units, built from a few operations."""
