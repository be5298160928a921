"""Both modules as one graph of a few primitive operations."""
