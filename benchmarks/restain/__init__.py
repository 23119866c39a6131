"""Slide-to-slide alignment: accuracy, the paper's comparisons, and speed."""
