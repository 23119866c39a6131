"""Slides and pictures of sections."""
