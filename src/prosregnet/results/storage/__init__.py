"""Changing a result's folder whole or not at all, and opening earlier formats."""
