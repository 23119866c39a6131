"""Specimens cut in blocks, at a slant and in quarters."""
