"""The command line. Commands import their work inside the function, so `--help` stays quick."""
