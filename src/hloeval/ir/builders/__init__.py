"""Builders that fold as they draft: a slice of a slice comes out as one slice."""
