"""The built-in programs. In primal mode each runs for about 0.05 to 5 ms on a CPU."""
