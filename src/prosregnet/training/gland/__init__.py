"""Training the network that finds the gland."""
