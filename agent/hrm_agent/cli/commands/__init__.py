"""One module for each subcommand. Each defines `command`, and imports heavy libraries only when it runs."""
