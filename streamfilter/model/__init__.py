"""Scoring, deciding and explaining, and the bundles and store that hold a model."""
