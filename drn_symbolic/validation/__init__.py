"""Reading others' results, comparing them with ours, and simulation."""
