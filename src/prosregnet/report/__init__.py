"""Reports: each one HTML file that opens offline and names no patient."""
