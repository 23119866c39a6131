"""What the buttons of each step do."""
