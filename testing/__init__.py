"""Hypothesis strategies and pytest assertions for pass authors."""
