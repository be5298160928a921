"""Whether two modules compute the same. docs/equivalence.md describes the method."""
