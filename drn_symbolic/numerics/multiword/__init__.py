"""Balls of up to 200 bits in numpy's float64 arrays. On thousands of nodes they are quicker than Arb's."""
