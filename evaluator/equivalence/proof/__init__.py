"""Proves two modules equal for all inputs. It shares no semantics or analysis with the passes."""
