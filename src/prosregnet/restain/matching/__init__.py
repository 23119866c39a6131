"""Measuring how two slides agree."""
