"""How the default model copes with what the live protocol does not show."""
