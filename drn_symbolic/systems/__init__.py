"""A System, and the steps from a potential to one. Nothing here knows a theory."""
