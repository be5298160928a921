"""Many applications of an op as one: the rule table, and the reads and writes behind it."""
