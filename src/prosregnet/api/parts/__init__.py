"""Steps that the public functions share, or that would crowd them."""
