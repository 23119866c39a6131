"""Generated cases with known answers."""
