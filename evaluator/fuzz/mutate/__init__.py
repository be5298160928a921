"""Mutates a module, and repairs its types. It shares only syntax with the passes that it tests.

A mutator changes one thing, such as a size or an attribute. Repair then spreads the change along
the graph, forward to the users of a value and backward to its producers, until all types agree.
"""
