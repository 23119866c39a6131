"""Aligning two scans of a section, or two neighbouring sections."""
