"""Putting the halves and quarters of a section together."""
