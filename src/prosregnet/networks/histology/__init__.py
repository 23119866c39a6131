"""The networks that register histology to MRI."""
