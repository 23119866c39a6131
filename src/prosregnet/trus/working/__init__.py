"""Scans and contours on the grid that the registration works on."""
