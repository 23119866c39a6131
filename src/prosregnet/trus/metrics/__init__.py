"""Measures of misalignment. Each is built for one pair and takes a whole batch of poses; lower is better."""
