"""--tune: choose among the legal rewrites by measuring them."""

TUNE_SECONDS = 40.0
"""The default budget for one program."""
