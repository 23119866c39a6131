"""One file a command. Each has `add_to(app)` and imports its job only when run."""
