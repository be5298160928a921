"""`hloeval.rewrite`, `compare` and `evaluate`: the commands as Python functions."""
