"""Text to sympy expressions, numbers, grids and tables, with their limits."""
