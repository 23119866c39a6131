"""Tumour-board review: a worklist of results, shown one patient at a time."""
