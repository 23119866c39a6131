"""Carrying outlines, objects and tables through an alignment."""
