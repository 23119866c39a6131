"""The Qt side of the Slicer modules: forms that forward clicks and show state."""
