"""The process that runs jobs for Slicer, and its messages."""
