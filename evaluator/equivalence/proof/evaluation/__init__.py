"""Runs the graph on fingerprints."""
