"""Slides as large as scanners make them, and cohorts."""
