"""Mapping histology sections onto MRI slices."""
