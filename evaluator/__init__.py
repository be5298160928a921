"""Compiles, checks, times and reports."""
