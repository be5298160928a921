"""The rules of each op: which operands and attributes are valid, and how to draw them.

The generators use them to make new ops, and the mutators to mend changed ones. An op without a
rule keeps its types and attributes. The shapes of results come from `hloeval.ir.shapes`.
"""

from hloeval.evaluator.fuzz.rules import elementwise, indexing, movement, products, regions
from hloeval.evaluator.fuzz.rules.repair import Rules

RULES = Rules(elementwise.RULES | movement.RULES | products.RULES | regions.RULES | indexing.RULES)
