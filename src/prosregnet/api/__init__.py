"""The public functions, which chain the jobs and write results and reports."""
