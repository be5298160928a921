"""Cuts a module down while a failure stays."""
