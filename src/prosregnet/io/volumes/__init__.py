"""Images and masks in patient space."""
