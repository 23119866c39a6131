"""Pathologists' outlines."""
