"""Builds models from interventions, and measures them."""
