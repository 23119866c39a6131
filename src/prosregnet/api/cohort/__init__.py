"""Registering every case below a folder, in this process or on a Dask cluster."""
