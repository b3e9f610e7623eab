"""The coefficients of every named activation."""

import drn_symbolic as drn

OUTPUTS = {"catalogue.tex": lambda: drn.catalogue(digits=12).latex(standalone=True)}
