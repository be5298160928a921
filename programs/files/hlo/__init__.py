"""XLA's HLO as plain StableHLO.

XLA parses the text and imports it. In between, `lowering` replaces what only a compiler's later
stages have, such as fusions, layouts and asynchronous ops, by ops that mean the same.
"""

from hloeval.programs.files.hlo.convert import as_stablehlo
from hloeval.programs.files.hlo.protos import proto_as_text

__all__ = ["as_stablehlo", "proto_as_text"]
