"""Frames, grids and transforms. Patient space is LPS in millimetres."""
