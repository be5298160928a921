"""Facts about values and loops. Nothing here changes the module."""
