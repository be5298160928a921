"""The `evaluate` command: one file a subcommand, with its arguments and its exit status."""
