"""What the Slicer modules may ask of the worker. Slicer imports these, so nothing here may lead to torch.

A job is a dataclass that names the type of its answer. The file of the same name in `jobs/` handles it.
"""
