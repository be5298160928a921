"""StableHLO files as people have them, read into plain modules."""
