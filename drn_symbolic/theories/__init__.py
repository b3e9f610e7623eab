"""The built-in theories, one to a file. Only here does a method have a name."""
