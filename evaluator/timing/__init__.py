"""Which of two modules is faster, and by how much."""
