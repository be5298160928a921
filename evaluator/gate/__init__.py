"""The regression gate: the modules of today against those of a baseline, timed now."""
