"""MR to ultrasound benchmarks. Run each from the repository's root, as `python -m benchmarks.mr_trus.NAME`."""
