"""Whether a rewrite pays. Legality is decided elsewhere."""
