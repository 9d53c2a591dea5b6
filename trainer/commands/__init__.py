"""The commands that the trainer adds to the CLI."""
