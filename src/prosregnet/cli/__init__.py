"""Argument parsing and printing, and the worker that Slicer talks to."""
