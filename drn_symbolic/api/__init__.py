"""The public calls. They only join the steps of the derivation."""
