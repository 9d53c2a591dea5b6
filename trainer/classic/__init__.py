"""The published methods, as one pipeline of choices."""
