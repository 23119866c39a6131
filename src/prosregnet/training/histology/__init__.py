"""Training the histology methods."""
