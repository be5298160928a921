"""What gets evaluated: files, JAX functions and the built-in suite."""
