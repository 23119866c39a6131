"""Each section's level and orientation."""
