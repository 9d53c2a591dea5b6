"""Parse arguments, call, print. Commands import their work inside the function, so `--help` stays quick."""
