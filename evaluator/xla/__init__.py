"""XLA as the optimizer: whether its run of a module is right, and which of its steps is not."""
