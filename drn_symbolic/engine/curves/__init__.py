"""The curves on which the solutions lie as one parameter moves, and the transitions along them."""
