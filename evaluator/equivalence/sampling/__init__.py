"""Compares two modules by running them, and tells rounding from a fault."""
