"""Measures routing quality: protocols split a corpus, methods are tried on the splits, and measures sum them up."""
