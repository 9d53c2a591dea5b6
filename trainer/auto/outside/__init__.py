"""Fits the part of the default model that serves documents from outside the chamber."""
