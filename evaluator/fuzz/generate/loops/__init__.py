"""Counted loops, and loops that only look counted."""
