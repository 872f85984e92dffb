"""One module for each subcommand. Each is imported only when it runs, so that `--help` answers at once."""
