"""What ends one attempt of a pattern."""


class Declined(Exception):
    """A candidate cannot be rewritten, for the reason given."""


class OperandError(TypeError):
    """A builder was given operands or attributes that its op does not take."""
