"""A case, and the files that describe one."""
