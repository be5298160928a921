"""The reference interpreter: what a module means, computed with NumPy."""
