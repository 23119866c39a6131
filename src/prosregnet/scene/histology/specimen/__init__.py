"""A specimen as it was cut: its planes, its fragments, and its lesions in three dimensions."""
