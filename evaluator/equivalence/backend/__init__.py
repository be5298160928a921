"""Runs on the backend, and the edits that a module needs for them."""
