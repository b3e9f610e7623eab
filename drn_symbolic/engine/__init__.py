"""From a potential to its System, and from a System to digits and proofs. It knows no theory by name."""
