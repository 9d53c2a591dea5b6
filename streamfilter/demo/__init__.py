"""An invented parliament, and the whole loop shown on it."""
