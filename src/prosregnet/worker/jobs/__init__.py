"""What the Slicer modules ask of the worker. The job `"trus.score"` is the function `score` in `trus.py`.

A job takes its arguments by keyword, plus `progress` if it declares it. Arguments and answers are JSON values and
NumPy arrays; paths travel as strings. The worker stays alive between jobs, so `functools.cache` keeps things warm.
"""
