"""What is learnt, and from what: activations, the spectra of inputs, and networks."""
