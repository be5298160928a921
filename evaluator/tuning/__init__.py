"""--tune: choose among the legal rewrites by measuring them."""

TUNE_SECONDS = 10.0
"""The default budget for one program."""
