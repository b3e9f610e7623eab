"""One short file for each potential, and the table of losses. Only here does a method have a name."""
