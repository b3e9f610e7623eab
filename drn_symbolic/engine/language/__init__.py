"""The language of a theory file: from its text to a Statement, and on to formulas that can be computed."""
