"""The syntax of StableHLO, for all that read or build modules.

It holds types, attributes, shape rules, handles and drafts, typed builders and the table of ops.
It says nothing of what an op computes: the passes, the prover and the reference interpreter each
state that for themselves, so that none inherits another's mistake.
"""
