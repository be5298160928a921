"""The built-in programs. Each runs for about 0.05 to 5 ms on a CPU, and compiles quickly."""
