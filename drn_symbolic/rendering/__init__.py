"""Whole documents: text, LaTeX, JSON, Python source and plots. Computes nothing."""
