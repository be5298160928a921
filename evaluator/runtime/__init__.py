"""PJRT, and the worker processes that keep its crashes away from the command."""
