"""What the built-in theories are made of: losses, channels, priors, and the potential of a convex risk."""
