"""A histology result in the formats of other tools, a file each."""
