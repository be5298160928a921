"""Proves two large modules equal piece by piece, at the cost of the pieces in which they differ."""
