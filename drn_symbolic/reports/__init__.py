"""Records as text, LaTeX, JSON, CSV, figures and Python source. Nothing here computes a result."""
