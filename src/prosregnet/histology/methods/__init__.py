"""Registration methods, a file each. A file's `load(device, weights)` returns its `Method`."""
