"""ITK's transform files."""
