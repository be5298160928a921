"""The meaning of each op, written from the StableHLO specification."""
