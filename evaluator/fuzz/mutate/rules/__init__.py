"""The typing rules of each op. An op without one keeps its types and attributes."""

from hloeval.evaluator.fuzz.mutate.repair import Rules
from hloeval.evaluator.fuzz.mutate.rules import elementwise, indexing, movement, products, regions

RULES = Rules(elementwise.RULES | movement.RULES | products.RULES | regions.RULES | indexing.RULES)
