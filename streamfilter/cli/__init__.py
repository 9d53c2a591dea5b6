"""The command line. Commands import what is slow to load, or in an extra, inside the function."""
