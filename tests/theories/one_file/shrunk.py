"""A built-in theory in one file: the Bayes error, if a share of the samples is lost."""
