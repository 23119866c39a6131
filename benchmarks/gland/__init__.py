"""Benchmarks of the gland finder."""
