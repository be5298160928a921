"""The evaluation of one program: load, rewrite, check, explain a failure, time."""
