"""The catalogue; κ and Hermite coefficients; C and χ."""
