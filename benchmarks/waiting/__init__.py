"""How long users wait for each whole step."""
