"""Fingerprints: for each element, a hash of its formula that forgives only true identities."""
