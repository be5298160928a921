"""Module in, module out. Nothing here compiles or runs a program."""
