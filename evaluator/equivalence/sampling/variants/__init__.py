"""Variants of a module that tell rounding from a fault. They share no code with the passes."""
