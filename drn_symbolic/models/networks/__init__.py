"""The target's layer recursion and shallow equivalent; students."""
