"""Every root of a system of equations inside a box. A root is reported only once it is shown to be there."""
