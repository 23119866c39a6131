"""The gland and its zones on a T2."""
